export const SPLITS = ['train', 'eval'] as const;
export type Split = (typeof SPLITS)[number];

export const OPERATIONS = ['train', 'eval', 'export'] as const;
export type Operation = (typeof OPERATIONS)[number];

/** The only place where a split is chosen. No request has a field for it. An export has no environment. */
export const SPLIT_OF: Readonly<Record<Operation, Split | undefined>> = {
  train: 'train',
  eval: 'eval',
  export: undefined,
};
