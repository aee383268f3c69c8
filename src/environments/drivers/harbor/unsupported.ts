/** Why a task cannot run here. Each reason is a clause about the task, such as "it needs a GPU". */
export class Unsupported extends Error {
  readonly reasons: string[];

  constructor(reasons: string[]) {
    super(reasons.join('; '));
    this.reasons = reasons;
  }
}
