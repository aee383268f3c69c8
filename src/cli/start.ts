// What `bin/tp` loads. It must stay small, as it is the one part of the command that is compiled each time.
import { join } from 'node:path';
import { runWithCodeCache } from '../installation/code-cache.ts';
import { homeLayout } from '../installation/home.ts';

const command = process.argv.slice(2).find((word) => /^[a-z]{1,20}$/.test(word));
runWithCodeCache(join(__dirname, 'cli.js'), homeLayout().codeCache, command);
