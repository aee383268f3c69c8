/** Raise a verifier's revision whenever a change gives some reply another reward. Scores of two revisions do not compare. */
export const BUILTIN_REVISIONS = {
  'builtin:number': 2,
  'builtin:exact': 2,
  'builtin:choice': 2,
  'builtin:regex': 2,
  'builtin:math': 1,
  'builtin:text': 1,
  'builtin:tests': 1,
} as const;
export type BuiltinVerifier = keyof typeof BUILTIN_REVISIONS;
/** Those that compare a reply with the task's answer. */
export type AnswerVerifier = Exclude<BuiltinVerifier, 'builtin:tests'>;
export const BUILTIN_VERIFIERS = Object.keys(BUILTIN_REVISIONS) as BuiltinVerifier[];

export function isBuiltin(entry: string): entry is BuiltinVerifier {
  return Object.hasOwn(BUILTIN_REVISIONS, entry);
}

export const PLUGIN_FOLDER = 'plugin';
export const REQUIREMENTS_FILE = `${PLUGIN_FOLDER}/requirements.txt`;
export const PLUGIN_ENTRY = /^(plugin\/.+\.(?:py|js|mjs|cjs)):([A-Za-z_$][\w$]*)$/;

export interface PluginEntry {
  /** Relative to the environment's folder. */
  file: string;
  name: string;
  language: 'python' | 'javascript';
}

/** Undefined for a built-in verifier. */
export function parsePluginEntry(entry: string): PluginEntry | undefined {
  const [, file, name] = PLUGIN_ENTRY.exec(entry) ?? [];
  if (!file || !name) return undefined;
  return { file, name, language: file.endsWith('.py') ? 'python' : 'javascript' };
}
