// `with-code-cache <cache folder> <program> [<argument>...]`
import { runWithCodeCache } from './code-cache.ts';

const [, cacheDir = ''] = process.argv.splice(1, 2);
runWithCodeCache(process.argv[1] ?? '', cacheDir);
