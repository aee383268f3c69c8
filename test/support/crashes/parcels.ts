import { createHash } from 'node:crypto';
import { environmentFiles, type Files, jsonl } from '../files.ts';
import type { Site } from './site.ts';

export const PARCEL_KINDS = ['volume', 'dataset', 'environment'] as const;
export const TASKS_PER_SPLIT = 20;

/** Something to push, under a name of its own. */
export interface Parcel {
  kind: (typeof PARCEL_KINDS)[number];
  name: string;
  files: Files;
  command: string[];
  isAcknowledged: boolean;
}

export function makeParcel({ deployment }: Site, kind: Parcel['kind'], name: string): Parcel {
  const noise = (label: string, outputLength: number) =>
    createHash('shake256', { outputLength }).update(`${name} ${label}`).digest('hex');
  const tasks = (split: string) =>
    jsonl(
      Array.from({ length: TASKS_PER_SPLIT }, (_, index) => ({
        prompt: noise(`${split} ${index}`, 16),
        answer: index,
        padding: noise(`${split} ${index} padding`, 8000),
      })),
    );
  const files =
    kind === 'environment'
      ? environmentFiles({ name }, { 'train.jsonl': tasks('train'), 'eval.jsonl': tasks('eval') })
      : Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`part-${index}.txt`, noise(`${index}`, 16_000)]));
  const verb = { environment: ['env', 'push'], dataset: [kind, 'push', name, 'v1'], volume: [kind, 'push', name] };
  return { kind, name, files, command: [...verb[kind], deployment.folder(files)], isAcknowledged: false };
}
