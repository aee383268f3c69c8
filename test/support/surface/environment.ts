import { environmentFiles, type Files, fixture } from '../files.ts';

/** The environment that both tours use. It has tools, a dialogue, and a verifier that can fault. */
export function touredEnvironment(manifest: object = {}): Files {
  const plugins = { tools: 'plugin/main.mjs:Tools', verifier: { kind: 'plugin', entry: 'plugin/main.mjs:verify' } };
  return environmentFiles(
    { description: 'Sums.', ...plugins, ...manifest },
    { 'plugin/main.mjs': fixture('surface/plugin.mjs') },
  );
}
