// For the project `postgres`, in which every deployment gets a database of its own there.
import type { TestProject } from 'vitest/node';
import { lacks } from '../machine/needs.ts';
import { Postgres } from './postgres.ts';

declare module 'vitest' {
  interface ProvidedContext {
    postgresDir?: string;
  }
}

export default async function setup(project: TestProject) {
  if (await lacks('postgresql')) return undefined;
  const postgres = await Postgres.start();
  project.provide('postgresDir', postgres.dir);
  return () => postgres.close();
}
