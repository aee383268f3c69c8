/** The settings that tell pip where packages come from. They reach the installer, and nothing else. */
export function installerVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const isForPip = /^(PIP_[A-Z_]+|(HTTPS?|NO|ALL)_PROXY|SSL_CERT_(FILE|DIR)|REQUESTS_CA_BUNDLE)$/i;
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value && isForPip.test(name) ? [[name, value]] : [])),
  );
}
