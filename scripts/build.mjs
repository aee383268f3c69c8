import { rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

/** @type {import('esbuild').BuildOptions} */
const shared = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  outdir: 'dist',
  logLevel: 'warning',
  external: ['libsql', 'pg-native', 'bufferutil', 'utf-8-validate'],
  // Bundled CommonJS dependencies call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
};

await rm('dist', { recursive: true, force: true });
await Promise.all([
  build({ ...shared, entryPoints: { cli: 'src/cli/main.ts' }, splitting: true, chunkNames: 'cli/[name]-[hash]' }),
  build({
    ...shared,
    entryPoints: {
      server: 'src/server/main.ts',
      backup: 'src/server/backup/main.ts',
      runner: 'src/runner/main.ts',
      'node-agent': 'src/runner/nodes/agent.ts',
      kubernetes: 'src/executors/kubernetes/library.ts',
      'episode-server': 'src/environment/main.ts',
      'sdk/index': 'src/sdk/index.ts',
      'sdk/evaluate': 'src/sdk/evaluation/main.ts',
      'sdk/plugin-host': 'src/environment/plugins/javascript/host.ts',
      'sdk/plugin-worker': 'src/environment/plugins/javascript/worker.ts',
    },
  }),
  build({
    entryPoints: ['console/main.tsx', 'console/main.css', 'console/index.html', 'console/icon.svg'],
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    outdir: 'dist/console',
    logLevel: 'warning',
  }),
]);
await writeFile('dist/sdk/package.json', JSON.stringify({ name: 'tuneplane', type: 'module', exports: './index.js' }));
