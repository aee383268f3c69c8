export const HTTP_STATUS = {
  usage: 400,
  invalid_input: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  already_exists: 409,
  version_exists: 409,
  wrong_state: 409,
  digest_mismatch: 409,
  too_large: 413,
  split_not_declared: 422,
  split_overlap: 422,
  operation_not_declared: 422,
  protocol_unsupported: 422,
  harness_required: 422,
  judge_unavailable: 422,
  host_not_allowed: 422,
  sandbox_unavailable: 422,
  isolation_unavailable: 422,
  runtime_unavailable: 422,
  profile_invalid: 422,
  quota_exceeded: 422,
  variable_reserved: 422,
  name_conflict: 422,
  not_comparable: 422,
  recipe_drift: 422,
  settings_invalid: 422,
  internal: 500,
  failed: 500,
  judge_failed: 502,
  server_unreachable: 503,
} as const;

export type ErrorCode = keyof typeof HTTP_STATUS;

/** An error meant for a user: its message says what is wrong, where, and what to do next. */
export class TrainplaneError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = 'TrainplaneError';
    this.code = code;
  }

  get httpStatus(): number {
    // A newer server may send a code that this build has never heard of; only refusals gain codes.
    return HTTP_STATUS[this.code] ?? 422;
  }

  /** A refusal changed nothing, and asking again will not help. */
  get isRefusal(): boolean {
    return this.httpStatus < 500;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT`-style code of a system error. */
export function errnoOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
