/** How many runs one request may delete. */
export const DELETED_AT_ONCE = 50;
