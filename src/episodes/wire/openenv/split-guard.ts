import { isJsonObject } from '../../../contract/json.ts';
import type { Split } from '../../../contract/operation.ts';
import { RequestError } from '../../request-error.ts';

/**
 * Refuses a request that names any split but the run's. The other split is not in this process at all; this is so
 * that a caller who asked for it can never mistake these tasks for those.
 */
export function requireOwnSplit(split: Split, request: unknown): void {
  if (!isJsonObject(request)) return;
  for (const key in request) {
    const value = request[key];
    if (key.length === 5 && key.toLowerCase() === 'split' && value !== null && value !== undefined && value !== split) {
      throw new RequestError(
        'SPLIT_FORBIDDEN',
        `This server has only the ${split} split. The operation decides the split, and no request can change it.`,
      );
    }
    if (typeof value === 'object' && NESTS_OPTIONS.has(key)) requireOwnSplit(split, value);
  }
}

// A tool's `arguments` are the model's business, and may well have a "split" of their own.
const NESTS_OPTIONS = new Set(['data', 'action', 'params', 'metadata', 'options', 'kwargs']);
