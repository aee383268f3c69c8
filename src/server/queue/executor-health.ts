import type { ExecutorHealth } from '../../contract/api/submission.ts';
import { engineAddress } from '../../executors/catalog/settings.ts';
import type { Services } from '../services/services.ts';

/** Asks each engine that a profile names whether it can take jobs. */
export async function checkExecutors(services: Pick<Services, 'executors' | 'settings'>): Promise<ExecutorHealth[]> {
  const settings = await services.settings.current();
  const names = new Set(Object.values(settings.profiles).map(({ executor }) => executor));
  const check = async (executor: string): Promise<ExecutorHealth> => {
    const problem = await services.executors.at(engineAddress(executor, settings.executors)).check();
    return { executor, problem: problem ?? null };
  };
  return Promise.all([...names].map(check));
}
