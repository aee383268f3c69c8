import { rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

/** @type {import('esbuild').BuildOptions} */
const forNode = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  outdir: 'dist',
  logLevel: 'warning',
  external: ['libsql', 'pg-native', 'bufferutil', 'utf-8-validate'],
};

/** These are larger than the rest of `tp` and rarely needed, so they lie beside the programs and not in them. */
const BUILT_APART = ['jschardet', 'iconv-lite', '@uwdata/flechette', 'yauzl', 'openid-client'];

/** @type {import('esbuild').Plugin} */
const requireFromBeside = {
  name: 'require-from-beside',
  setup({ onResolve }) {
    const filter = RegExp(`^(${BUILT_APART.join('|')})$`);
    onResolve({ filter }, ({ path }) => ({ path: `./${path}.js`, external: true }));
  },
};

await rm('dist', { recursive: true, force: true });
await Promise.all([
  build({ ...forNode, format: 'cjs', entryPoints: Object.fromEntries(BUILT_APART.map((name) => [name, name])) }),
  // The programs are CommonJS, which Node starts sooner, and whose compiled form can be kept.
  build({
    ...forNode,
    format: 'cjs',
    plugins: [requireFromBeside],
    // Names stay, for stack traces.
    minifyWhitespace: true,
    lineLimit: 200,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'moduleUrl' },
    banner: { js: "'use strict'; const moduleUrl = require('node:url').pathToFileURL(__filename).href;" },
    entryPoints: {
      start: 'src/cli/start.ts',
      'with-code-cache': 'src/installation/with-code-cache.ts',
      cli: 'src/cli/main.ts',
      server: 'src/server/main.ts',
      backup: 'src/server/backup/main.ts',
      runner: 'src/runner/main.ts',
      'node-agent': 'src/runner/nodes/agent.ts',
      kubernetes: 'src/executors/kubernetes/library.ts',
      'episode-server': 'src/episode-server/main.ts',
    },
  }),
  build({
    ...forNode,
    format: 'esm',
    // Bundled CommonJS dependencies call require() for Node's own modules.
    banner: {
      js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
    },
    entryPoints: {
      'sdk/index': 'src/sdk/index.ts',
      'sdk/doctor': 'src/sdk/doctor/main.ts',
      'sdk/evaluate': 'src/sdk/evaluation/main.ts',
      'sdk/plugin-host': 'src/environments/workers/javascript/host.ts',
      'sdk/plugin-worker': 'src/environments/workers/javascript/worker.ts',
    },
  }),
  build({
    entryPoints: ['console/main.tsx', 'console/main.css', 'console/index.html', 'console/icon.svg'],
    loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
    // The build for Node needs Buffer.
    alias: { 'csv-stringify/sync': 'csv-stringify/browser/esm/sync' },
    bundle: true,
    // The maths renderer is a file of its own, which only a page with a formula loads.
    splitting: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    outdir: 'dist/console',
    logLevel: 'warning',
  }),
]);
await writeFile('dist/sdk/package.json', JSON.stringify({ name: 'tuneplane', type: 'module', exports: './index.js' }));
await writeFile('dist/package.json', JSON.stringify({ type: 'commonjs' }));
