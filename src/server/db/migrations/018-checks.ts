/** What `tp env check --save` found in an environment's version. */
export const checks = 'alter table artifacts add column checks text';
