export const MAX_PACKAGE_BYTES = 200 * 2 ** 20;
