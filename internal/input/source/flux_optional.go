package source

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/input/manifest"
)

// absence is an optional reference that a deployer went without.
type absence struct {
	deployer *deployer
	field    string
	ref      manifest.Ref
}

func (d *deployer) goWithout(field string, ref manifest.Ref) {
	d.absences = append(d.absences, absence{d, field, ref})
}

// warnOfAbsences names those that the cluster may well have. It needs all of the unit, as any part may make one.
func (u *unit) warnOfAbsences() {
	for _, a := range u.absences {
		if maker := u.makerOf(a.deployer.host, a.ref); maker != nil {
			message := fmt.Sprintf("it is checked without the optional %s %s/%s, which %s %s may supply; "+
				"name a file that holds that %[1]s as another PATH",
				a.ref.Kind, a.ref.Namespace, a.ref.Name, maker.Kind, maker.Name)
			p := a.deployer.warning(a.field, message)
			p.cluster, u.parts = a.deployer.cluster, append(u.parts, p)
		}
	}
}

func (u *unit) makerOf(cluster string, ref manifest.Ref) *manifest.Object {
	for _, p := range u.parts {
		i := slices.IndexFunc(p.Objects, func(o *manifest.Object) bool { return p.cluster == cluster && mayMake(o, ref) })
		if i >= 0 {
			return p.Objects[i]
		}
	}
	return nil
}

// mayMake guesses, since there are many such operators. Most call their kind after what it makes, as with
// ExternalSecret or SealedSecret, and give that the resource's own name or one in its spec.
func mayMake(o *manifest.Object, ref manifest.Ref) bool {
	custom := manifest.As[unstructured.Unstructured](o)
	makesKind := o.Kind != ref.Kind && strings.Contains(o.Kind, ref.Kind) && !strings.HasSuffix(o.Kind, "Store") ||
		o.Kind == "OnePasswordItem" && ref.Kind == "Secret"
	reaches := o.Namespace == ref.Namespace || strings.HasPrefix(o.Kind, "Cluster")
	return custom != nil && makesKind && reaches && (o.Name == ref.Name || givesName(custom.Object["spec"], ref.Name))
}

// givesName passes over the references to other objects.
func givesName(value any, name string) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return givesName(item, name) })
	case map[string]any:
		for key, inner := range value {
			isName := key == "name" || strings.HasSuffix(key, "Name")
			if isName && inner == name || !strings.HasSuffix(key, "Ref") && givesName(inner, name) {
				return true
			}
		}
	}
	return false
}
