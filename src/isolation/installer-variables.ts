const NETWORK = /^((HTTPS?|NO|ALL)_PROXY|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE|NODE_EXTRA_CA_CERTS)$/i;
const INSTALLERS =
  /^(PIP_[A-Z_]+|UV_((DEFAULT_|EXTRA_)?INDEX[A-Z0-9_]*|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS|HTTP_TIMEOUT|PYTHON_INSTALL_MIRROR))$/i;
const BUILDERS =
  /^((DOCKER|BUILDKIT|BUILDX|CONTAINERS?|BUILDAH|STORAGE)_[A-Z_]+|REGISTRY_AUTH_FILE|HOME|XDG_(RUNTIME_DIR|(CONFIG|DATA)_HOME))$/;

/** The settings that tell Docker, Podman and Buildah where their daemon, their store and their logins are. */
export function builderVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  return matching(BUILDERS, env);
}

/** The settings that tell pip and uv where packages come from. They reach an installer or a workspace's `setup`, and nothing else. */
export function installerVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  return { ...networkVariables(env), ...matching(INSTALLERS, env) };
}

/** The settings that any download needs on this machine: its proxies and certificates. */
export function networkVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  return matching(NETWORK, env);
}

function matching(names: RegExp, env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value && names.test(name) ? [[name, value]] : [])),
  );
}
