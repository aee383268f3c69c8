/** How many good outcomes in a row end an alert the first time. */
export const RECOVERY_STREAK = 200;

/** Decides when an alert is raised and when it is over. The streak doubles each time, so that it returns less and less often. */
export class Recovery {
  #needed: number;
  #left = 0;

  constructor(streak = RECOVERY_STREAK) {
    this.#needed = streak;
  }

  /** Takes a sign of the cause, and says whether it raises the alert. */
  fail(): boolean {
    const isNew = this.#left === 0;
    this.#left = this.#needed;
    return isNew;
  }

  /** Takes an outcome that is not good, and is too little to raise the alert. */
  stumble(): void {
    if (this.#left > 0) this.fail();
  }

  /** Takes a good outcome, and says whether it ends the alert. */
  succeed(): boolean {
    if (this.#left === 0 || --this.#left > 0) return false;
    this.#needed *= 2;
    return true;
  }
}
