// Built apart from the programs, which load it only when they use Kubernetes: it is larger than all the rest.
export { AuthorizationV1Api, BatchV1Api, CoreV1Api, Exec, KubeConfig, makeInformer } from '@kubernetes/client-node';
