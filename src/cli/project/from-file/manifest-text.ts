import { Document, isMap, isScalar, visit } from 'yaml';
import type { TaskDeclaration } from '../../../contract/manifest.ts';

/** With no `entry`, the verifier is a plugin that is still to be written. `groupColumn` is offered in a comment. */
export function manifestText(
  name: string,
  tasks: TaskDeclaration,
  entry = 'plugin/verify.py:verify',
  groupColumn?: string,
): string {
  const document = new Document({ name, version: '1.0.0', tasks, verifier: { kind: 'plugin', entry } });
  if (tasks.choices?.length === 1) document.setIn(['tasks', 'choices'], tasks.choices[0]);
  visit(document, {
    Collection(_, node, path) {
      const parent = path.at(-1) as { key?: unknown };
      node.flow = isScalar(parent.key) && parent.key.value !== 'tasks';
    },
    Scalar(_, node) {
      if (/\n|^builtin:/.test(String(node.value))) node.type = 'QUOTE_DOUBLE';
    },
  });
  const held = document.getIn(['tasks', 'eval'], true);
  if (isScalar(held)) held.comment = ' held out: only evaluations are served these';
  const declared = document.get('tasks');
  if (groupColumn && isMap(declared)) declared.comment = ` group_by: ${groupColumn}`;
  return document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, flowCollectionPadding: false });
}
