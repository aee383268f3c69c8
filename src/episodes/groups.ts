interface Group {
  readonly id: number;
  readonly trainStep: number | undefined;
  open: number;
}

/**
 * Tells which rollouts a trainer compares with each other. They are one task's, and share a training step. Where the
 * trainer names no steps, they overlap in time or follow one another.
 */
export class Groups {
  readonly #ofTask = new Map<number, Group>();
  #latest: Group | undefined;
  #count = 0;

  /** The caller lowers `open` when its episode ends. */
  join(taskIndex: number, trainStep: number | undefined): Group {
    let group = this.#ofTask.get(taskIndex);
    const goesOn = group?.trainStep === trainStep && (trainStep !== undefined || group?.open || group === this.#latest);
    if (!group || !goesOn) {
      group = { id: ++this.#count, trainStep, open: 0 };
      this.#ofTask.set(taskIndex, group);
    }
    group.open += 1;
    this.#latest = group;
    return group;
  }
}
