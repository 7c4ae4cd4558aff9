package validate

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
)

// rule judges one field by itself. All but required pass a field that is left out.
type rule func(v *validator, value reflect.Value, path *field.Path)

var (
	dnsLabel     = matching(content.IsDNS1123Label)
	objectName   = matching(content.IsDNS1123Subdomain)
	labelKey     = matching(content.IsLabelKey)
	configKey    = matching(validation.IsConfigMapKey)
	variableName = matching(validation.IsRelaxedEnvVarName)
	address      = such("must be an IP address", func(s string) bool { return netutils.ParseIPSloppy(s) != nil })
	absolute     = such("must start with /", func(s string) bool { return strings.HasPrefix(s, "/") })
	relative     = such("may not start with /", func(s string) bool { return !strings.HasPrefix(s, "/") })
	descending   = such("may not hold ..", func(s string) bool { return !slices.Contains(strings.Split(s, "/"), "..") })
	filePath     = such("may not start with ..", func(s string) bool { return !strings.HasPrefix(s, "..") })
	qualified    = such("must start with a domain and /", func(s string) bool { return strings.Index(s, "/") > 0 })
	notEmpty     = such("may not be empty", func(s string) bool { return s != "" })
	notNegative  = between(0, math.MaxInt64)
	userID       = between(0, math.MaxInt32)
	fileMode     = between(0, 0o777)
	sysctlName   = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)
	// The fields of a pod, and the resources of a container, that the downward API gives.
	podField = regexp.MustCompile(`^(metadata\.(name|namespace|uid|(labels|annotations)(\['.+'\])?)|` +
		`spec\.(nodeName|host|serviceAccountName)|status\.(host|pod)IPs?)$`)
	resourceField = regexp.MustCompile(`^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.*)$`)
)

// fieldRules is by the name of a type of k8s.io/api and of its field. A rule for text or a number also takes a list.
var fieldRules = map[string][]rule{
	"DeploymentSpec.minReadySeconds":            {notNegative},
	"DeploymentSpec.revisionHistoryLimit":       {notNegative},
	"DaemonSetSpec.minReadySeconds":             {notNegative},
	"DaemonSetSpec.revisionHistoryLimit":        {notNegative},
	"ReplicaSetSpec.minReadySeconds":            {notNegative},
	"ReplicationControllerSpec.minReadySeconds": {notNegative},
	"StatefulSetSpec.minReadySeconds":           {notNegative},
	"StatefulSetSpec.serviceName":               {dnsLabel},

	"StatefulSetPersistentVolumeClaimRetentionPolicy.whenDeleted": {among("Retain", "Delete")},
	"StatefulSetPersistentVolumeClaimRetentionPolicy.whenScaled":  {among("Retain", "Delete")},

	"JobSpec.activeDeadlineSeconds":          {notNegative},
	"JobSpec.backoffLimit":                   {notNegative},
	"JobSpec.backoffLimitPerIndex":           {notNegative},
	"JobSpec.maxFailedIndexes":               {notNegative},
	"JobSpec.ttlSecondsAfterFinished":        {notNegative},
	"JobSpec.completionMode":                 {among("NonIndexed", "Indexed")},
	"JobSpec.podReplacementPolicy":           {among("TerminatingOrFailed", "Failed")},
	"CronJobSpec.concurrencyPolicy":          {among("Allow", "Forbid", "Replace")},
	"CronJobSpec.startingDeadlineSeconds":    {notNegative},
	"CronJobSpec.successfulJobsHistoryLimit": {notNegative},
	"CronJobSpec.failedJobsHistoryLimit":     {notNegative},
	"JobSpec.managedBy":                      {qualified},
	"SuccessPolicy.rules":                    {required},
	"PodFailurePolicyRule.action":            {required, among("FailJob", "FailIndex", "Ignore", "Count")},

	"PodFailurePolicyOnExitCodesRequirement.operator": {required, among("In", "NotIn")},
	"PodFailurePolicyOnExitCodesRequirement.values":   {required},
	"PodFailurePolicyOnPodConditionsPattern.type":     {required, labelKey},

	"CrossVersionObjectReference.kind":           {matching(content.IsPathSegmentName)},
	"CrossVersionObjectReference.name":           {matching(content.IsPathSegmentName)},
	"TopologySelectorTerm.matchLabelExpressions": {required},

	"PodSpec.restartPolicy":          {among("Always", "OnFailure", "Never")},
	"PodSpec.dnsPolicy":              {among("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")},
	"PodSpec.activeDeadlineSeconds":  {between(1, math.MaxInt32)},
	"PodSpec.serviceAccountName":     {objectName},
	"PodSpec.nodeName":               {objectName},
	"PodSpec.priorityClassName":      {objectName},
	"PodSpec.runtimeClassName":       {objectName},
	"PodSpec.hostname":               {dnsLabel},
	"PodSpec.subdomain":              {dnsLabel},
	"PodSpec.schedulingGates":        {uniqueBy("Name")},
	"PodSpec.resourceClaims":         {uniqueBy("Name")},
	"PodOS.name":                     {required, among("linux", "windows")},
	"PodSchedulingGate.name":         {required, labelKey},
	"PodReadinessGate.conditionType": {required, labelKey},
	"PodDNSConfig.nameservers":       {address},
	"PodDNSConfig.searches":          {matching(isSearchDomain)},
	"PodDNSConfigOption.name":        {required},
	"HostAlias.ip":                   {required, address},
	"HostAlias.hostnames":            {objectName},

	"PodResourceClaim.name":                      {required, dnsLabel},
	"PodResourceClaim.resourceClaimName":         {objectName},
	"PodResourceClaim.resourceClaimTemplateName": {objectName},

	"PodSecurityContext.runAsUser":                {userID},
	"PodSecurityContext.runAsGroup":               {userID},
	"PodSecurityContext.fsGroup":                  {userID},
	"PodSecurityContext.supplementalGroups":       {userID},
	"PodSecurityContext.fsGroupChangePolicy":      {among("OnRootMismatch", "Always")},
	"PodSecurityContext.supplementalGroupsPolicy": {among("Merge", "Strict")},
	"PodSecurityContext.seLinuxChangePolicy":      {among("Recursive", "MountOption")},
	"PodSecurityContext.sysctls":                  {uniqueBy("Name")},
	"Sysctl.name":                                 {required, such("is not the name of a sysctl", sysctlName.MatchString)},
	"SecurityContext.runAsUser":                   {userID},
	"SecurityContext.runAsGroup":                  {userID},
	"SecurityContext.procMount":                   {among("Default", "Unmasked")},
	"SeccompProfile.type":                         {required, among("RuntimeDefault", "Localhost", "Unconfined")},
	"SeccompProfile.localhostProfile":             {relative, descending},
	"AppArmorProfile.localhostProfile":            {notEmpty},
	"WindowsSecurityContextOptions.runAsUserName": {notEmpty},
	"AppArmorProfile.type":                        {required, among("RuntimeDefault", "Localhost", "Unconfined")},

	"Container.name":                      {dnsLabel},
	"Container.image":                     {required},
	"Container.imagePullPolicy":           {among("Always", "IfNotPresent", "Never")},
	"Container.terminationMessagePolicy":  {among("File", "FallbackToLogsOnError")},
	"Container.ports":                     {uniqueBy("Name")},
	"Container.volumeMounts":              {uniqueBy("MountPath")},
	"Container.volumeDevices":             {uniqueBy("Name"), uniqueBy("DevicePath")},
	"Container.resizePolicy":              {uniqueBy("ResourceName")},
	"ContainerPort.name":                  {matching(validation.IsValidPortName)},
	"ContainerResizePolicy.resourceName":  {required, among("cpu", "memory")},
	"ContainerResizePolicy.restartPolicy": {required, among("NotRequired", "RestartContainer")},
	"VolumeMount.mountPath":               {required},
	"VolumeMount.subPath":                 {relative, descending},
	"VolumeMount.subPathExpr":             {relative, descending},
	"VolumeMount.mountPropagation":        {among("None", "HostToContainer", "Bidirectional")},
	"VolumeMount.recursiveReadOnly":       {among("Disabled", "IfPossible", "Enabled")},
	"VolumeDevice.devicePath":             {required, descending},

	"EnvVar.name":                    {required, variableName},
	"EnvFromSource.prefix":           {variableName},
	"ObjectFieldSelector.apiVersion": {among("v1")},
	"ObjectFieldSelector.fieldPath":  {required, such("is not a field that a pod is told", podField.MatchString)},
	"ResourceFieldSelector.resource": {required, such("is not a request or a limit", resourceField.MatchString)},
	"ConfigMapKeySelector.":          {inlined("Name", required, objectName)},
	"ConfigMapKeySelector.key":       {required, configKey},
	"SecretKeySelector.":             {inlined("Name", required, objectName)},
	"SecretKeySelector.key":          {required, configKey},
	"ConfigMapEnvSource.":            {inlined("Name", required, matching(isNamePrefix))},
	"SecretEnvSource.":               {inlined("Name", required, matching(isNamePrefix))},

	"Probe.initialDelaySeconds":           {notNegative},
	"Probe.timeoutSeconds":                {notNegative},
	"Probe.periodSeconds":                 {notNegative},
	"Probe.successThreshold":              {notNegative},
	"Probe.failureThreshold":              {notNegative},
	"Probe.terminationGracePeriodSeconds": {between(1, math.MaxInt64)},
	"ExecAction.command":                  {required},
	"HTTPGetAction.port":                  {port},
	"HTTPGetAction.scheme":                {among("HTTP", "HTTPS")},
	"HTTPHeader.name":                     {required, matching(validation.IsHTTPHeaderName)},
	"TCPSocketAction.port":                {port},
	"GRPCAction.port":                     {required, between(1, math.MaxUint16)},

	"Volume.name":                    {dnsLabel},
	"EmptyDirVolumeSource.sizeLimit": {amount},
	"HostPathVolumeSource.path":      {required, descending},
	"HostPathVolumeSource.type": {
		among("", "DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice"),
	},
	"NFSVolumeSource.server":              {required},
	"NFSVolumeSource.path":                {required, absolute},
	"CSIVolumeSource.driver":              {required, matching(isDriverName)},
	"SecretVolumeSource.secretName":       {required},
	"SecretVolumeSource.defaultMode":      {fileMode},
	"ConfigMapVolumeSource.":              {inlined("Name", required)},
	"ConfigMapVolumeSource.defaultMode":   {fileMode},
	"DownwardAPIVolumeSource.defaultMode": {fileMode},
	"DownwardAPIVolumeFile.path":          {required, relative, descending, filePath},
	"DownwardAPIVolumeFile.mode":          {fileMode},
	"ProjectedVolumeSource.defaultMode":   {fileMode},
	"SecretProjection.":                   {inlined("Name", required)},
	"ConfigMapProjection.":                {inlined("Name", required)},
	"KeyToPath.key":                       {required},
	"KeyToPath.path":                      {required, relative, descending, filePath},
	"KeyToPath.mode":                      {fileMode},

	"ServiceAccountTokenProjection.path":              {required, relative, descending, filePath},
	"ServiceAccountTokenProjection.expirationSeconds": {between(600, 1<<32)},

	"AWSElasticBlockStoreVolumeSource.volumeID": {required},
	"AzureDiskVolumeSource.diskName":            {required},
	"AzureDiskVolumeSource.diskURI":             {required},
	"AzureFileVolumeSource.secretName":          {required},
	"AzureFileVolumeSource.shareName":           {required},
	"CephFSVolumeSource.monitors":               {required},
	"CinderVolumeSource.volumeID":               {required},
	"FlexVolumeSource.driver":                   {required},
	"GCEPersistentDiskVolumeSource.pdName":      {required},
	"ISCSIVolumeSource.iqn":                     {required},
	"ISCSIVolumeSource.targetPortal":            {required},
	"RBDVolumeSource.image":                     {required},
	"RBDVolumeSource.monitors":                  {required},

	"ServiceSpec.type":     {among("ClusterIP", "NodePort", "LoadBalancer", "ExternalName")},
	"ServiceSpec.ports":    {uniqueBy("Name")},
	"ServicePort.name":     {dnsLabel},
	"ServicePort.port":     {between(1, math.MaxUint16)},
	"ServicePort.protocol": {among("TCP", "UDP", "SCTP")},

	"DeviceClaim.requests":               {uniqueBy("Name")},
	"DeviceRequest.name":                 {required, dnsLabel},
	"DeviceRequest.firstAvailable":       {uniqueBy("Name")},
	"DeviceSubRequest.name":              {required, dnsLabel},
	"DeviceSubRequest.deviceClassName":   {required, objectName},
	"DeviceSubRequest.allocationMode":    {among("ExactCount", "All")},
	"DeviceSubRequest.count":             {notNegative},
	"ExactDeviceRequest.deviceClassName": {required, objectName},
	"ExactDeviceRequest.allocationMode":  {among("ExactCount", "All")},
	"ExactDeviceRequest.count":           {notNegative},
	"DeviceSelector.cel":                 {required},
	"CELDeviceSelector.expression":       {required, matching(deviceExpression)},
	"DeviceConstraint.matchAttribute":    {qualified},

	"TypedObjectReference.kind": {required},
	"TypedObjectReference.name": {required},

	"PersistentVolumeClaimSpec.storageClassName":          {unlessEmpty(objectName)},
	"PersistentVolumeClaimSpec.volumeAttributesClassName": {unlessEmpty(objectName)},
	"PersistentVolumeSpec.storageClassName":               {objectName},
	"PersistentVolumeSpec.persistentVolumeReclaimPolicy":  {among("Retain", "Delete", "Recycle")},
	"CSIPersistentVolumeSource.driver":                    {required, matching(isDriverName)},
	"CSIPersistentVolumeSource.volumeHandle":              {required},
	"LocalVolumeSource.path":                              {required, descending},
	"StorageClass.reclaimPolicy":                          {unlessEmpty(among("Retain", "Delete"))},
	"StorageClass.provisioner":                            {matching(isProvisionerName)},
	"RuntimeClass.handler":                                {required, dnsLabel},
}

func isDriverName(name string) []string {
	const longest = 63
	if len(name) > longest {
		return []string{content.MaxLenError(longest)}
	}
	return content.IsDNS1123Subdomain(strings.ToLower(name))
}

// isNamePrefix lets a name end in a dash, as the API server does in envFrom.
func isNamePrefix(name string) []string { return apivalidation.NameIsDNSSubdomain(name, true) }

func isSearchDomain(name string) []string {
	if name == "." {
		return nil
	}
	return validation.IsDNS1123SubdomainWithUnderscore(strings.TrimSuffix(name, "."))
}

func isProvisionerName(name string) []string { return content.IsLabelKey(strings.ToLower(name)) }

// isPlaceholder reports whether text holds a variable that some tool fills in before the API server sees it.
func isPlaceholder(text string) bool { return strings.Contains(text, "${") }

func (v *validator) text(value string, path *field.Path, faultsOf func(string) []string) {
	if faults := faultsOf(value); len(faults) > 0 && !isPlaceholder(value) {
		v.add(field.Invalid(path, value, faults[0]))
	}
}

func required(v *validator, value reflect.Value, path *field.Path) {
	v.require(!isEmpty(value), path)
}

func isEmpty(value reflect.Value) bool {
	return value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
}

// given applies a check to a field that is set, or to each item of a list.
func given(check rule) rule {
	return func(v *validator, value reflect.Value, path *field.Path) {
		if value.Kind() == reflect.Slice {
			for i := range value.Len() {
				check(v, value.Index(i), path.Index(i))
			}
		} else if !value.IsZero() {
			check(v, reflect.Indirect(value), path)
		}
	}
}

// unlessEmpty is for a pointer to text that may be empty.
func unlessEmpty(check rule) rule { return given(check) }

// inlined applies rules to one field of an inlined struct.
func inlined(name string, rules ...rule) rule {
	return func(v *validator, value reflect.Value, path *field.Path) {
		for _, check := range rules {
			check(v, value.FieldByName(name), path.Child(strings.ToLower(name)))
		}
	}
}

func matching(faultsOf func(string) []string) rule {
	return given(func(v *validator, value reflect.Value, path *field.Path) { v.text(value.String(), path, faultsOf) })
}

func such(words string, holds func(string) bool) rule {
	return given(func(v *validator, value reflect.Value, path *field.Path) {
		if text := value.String(); !holds(text) && !isPlaceholder(text) {
			v.invalid(path, text, "%s", words)
		}
	})
}

func among(allowed ...string) rule {
	return given(func(v *validator, value reflect.Value, path *field.Path) {
		if text := value.String(); !isPlaceholder(text) {
			oneOf(v, &text, path, allowed...)
		}
	})
}

func between(least, most int64) rule {
	return given(func(v *validator, value reflect.Value, path *field.Path) {
		if number := value.Int(); number < least {
			v.invalid(path, number, "must be at least %d", least)
		} else if number > most {
			v.invalid(path, number, "must be at most %d", most)
		}
	})
}

func amount(v *validator, value reflect.Value, path *field.Path) {
	if quantity := value.Interface().(*resource.Quantity); quantity != nil && quantity.Sign() < 0 {
		v.invalid(path, quantity.String(), "must not be negative")
	}
}

func port(v *validator, value reflect.Value, path *field.Path) {
	if port := value.Interface().(intstr.IntOrString); port.Type == intstr.String {
		v.text(port.StrVal, path, validation.IsValidPortName)
	} else if port.IntVal < 1 || port.IntVal > math.MaxUint16 {
		v.invalid(path, port.IntVal, "must be from 1 to %d", math.MaxUint16)
	}
}

// uniqueBy checks that no two structs of a list have the same text in a field.
func uniqueBy(name string) rule {
	return func(v *validator, list reflect.Value, path *field.Path) {
		seen := map[string]bool{}
		for i := range list.Len() {
			key := list.Index(i).FieldByName(name).String()
			if seen[key] {
				v.invalid(path.Index(i).Child(strings.ToLower(name[:1])+name[1:]), key, "is used twice")
			}
			seen[key] = key != ""
		}
	}
}
