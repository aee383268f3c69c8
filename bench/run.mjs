// Node 20 cannot run TypeScript, so the benchmarks are bundled first.
import { build } from 'esbuild';

const outfile = 'node_modules/.cache/bench.mjs';
await build({
  entryPoints: ['bench/main.ts'],
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  outfile,
});
await import(new URL(`../${outfile}`, import.meta.url).href);
