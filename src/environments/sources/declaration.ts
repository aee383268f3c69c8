import type { TaskDeclaration } from '../../contract/manifest.ts';
import type { Split } from '../../contract/operation.ts';
import { exportedTaskFile, type Facts } from './layout.ts';

/** How exported tasks are read. Every field is named, so that no column of the source's is taken for one by its name. */
export function declarationOf(splits: Split[], { inputs, system, columns }: Facts): TaskDeclaration {
  return {
    ...Object.fromEntries(splits.map((split) => [split, exportedTaskFile(split)])),
    fields: { id: 'id', prompt: 'prompt', answer: 'answer', solution: 'solution' },
    inputs,
    system: system ?? undefined,
    hidden: columns,
  };
}
