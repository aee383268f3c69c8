export const BUILTIN_VERIFIERS = ['builtin:number', 'builtin:exact', 'builtin:choice', 'builtin:regex'] as const;
export type BuiltinVerifier = (typeof BUILTIN_VERIFIERS)[number];

export const PLUGIN_FOLDER = 'plugin';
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
