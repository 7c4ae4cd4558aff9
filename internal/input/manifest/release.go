package manifest

// Release is what one run of a tool applies. Objects of plain files have the zero Release.
type Release struct {
	Name string
	Tool Tool
	// These are set where the tool is told to run no hooks.
	NoInstallHooks, NoUpgradeHooks bool
}

// Tool is what applies a release, and so decides what becomes of its hooks.
type Tool uint8

const (
	// UnknownTool is for plain files and Kustomize folders, which any tool may apply.
	UnknownTool Tool = iota
	// Helm also installs Flux's HelmReleases.
	Helm
	// ArgoCD cannot tell an install from an upgrade, and runs the hooks of both at each sync.
	ArgoCD
	// Flux applies a Kustomization's hooks like any other object.
	Flux
)

// Release is the one that the object was rendered for.
func (o *Object) Release() Release {
	if source, ok := o.Source.(interface{ Release() Release }); ok {
		return source.Release()
	}
	return Release{}
}
