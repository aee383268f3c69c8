import * as z from 'zod';
import { ENTRY_RULE, tidyPath } from '../../../contract/manifest.ts';
import { BUILTIN_VERIFIERS, isBuiltin, PLUGIN_ENTRY } from '../../../contract/plugin-entry.ts';
import { suggestion } from '../../../text/spelling.ts';

const entry = z
  .string()
  .overwrite(tidyPath)
  .superRefine((written, context) => {
    if (PLUGIN_ENTRY.test(written) || isBuiltin(written)) return;
    const hint = suggestion(written, BUILTIN_VERIFIERS);
    context.addIssue(`"${written}" is not a built-in verifier. ${hint} For your own, ${ENTRY_RULE}`);
  });

/** A manifest declares a built-in verifier in the same way as a plugin. */
export const pluginDeclaration = z.strictObject({ kind: z.literal('plugin'), entry });
