import * as z from 'zod';
import * as schemas from '../../contract/api/queue.ts';
import { quotaInUse } from '../../contract/api/quotas.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { ownersFor } from '../accounts/groups.ts';
import { quotaHoldersFor, quotaOf } from '../accounts/quotas.ts';
import { requireUser } from '../accounts/users.ts';
import { type Api, route } from '../http/api.ts';
import { reportUsage } from '../queue/accounting.ts';
import { drain, maintenanceStatus, resumeQueue } from '../queue/maintenance.ts';
import type { Supervisor } from '../queue/supervisor.ts';
import { commitmentOf, loadHoldings } from '../queue/usage.ts';
import { stoppableRunsOf, stopRunsOf } from '../runs/stop-all.ts';
import type { Services } from '../services/services.ts';

export function queueRoutes(api: Api, { db, settings }: Services, supervisor: Supervisor): void {
  api.get(
    '/api/quotas',
    route('viewer', "The quotas of the caller and of the caller's groups, with their use", {}, z.array(quotaInUse)),
    async ({ user }) => {
      const at = Date.now();
      const [current, holdings] = [await settings.lastGood(), await loadHoldings(db, at)];
      return (await quotaHoldersFor(db, user)).map((holder) => {
        const usage = commitmentOf(holdings, holder.name, at);
        const profile_gpus = Object.fromEntries(usage.profile_gpus);
        return { ...holder, quota: quotaOf(holder, current), usage: { ...usage, profile_gpus } };
      });
    },
  );

  api.post(
    '/api/runs/cancel-all',
    route('operator', "Ask all of a user's runs to stop", { body: schemas.cancelRequest }, schemas.cancelled),
    async ({ user, body: { user: name = user.name, queued, dry_run } }) => {
      if (name !== user.name && user.role !== 'admin')
        throw new TrainplaneError('forbidden', "Only an administrator can stop another user's runs. Leave --user out.");
      await requireUser(db, name);
      const scope = { queuedOnly: queued, owners: name === user.name ? await ownersFor(db, name) : undefined };
      if (dry_run) return { user: name, stopped: await stoppableRunsOf(db, name, scope) };
      const stopped = await stopRunsOf(db, name, user.name, scope);
      await supervisor.catchUp();
      return { user: name, stopped };
    },
  );

  api.get(
    '/api/maintenance',
    route('admin', 'Say whether the queue is drained, and what still runs', {}, schemas.maintenance),
    () => maintenanceStatus(db),
  );

  api.post(
    '/api/maintenance/drain',
    route('admin', 'Start no more jobs', { body: schemas.drainRequest }, schemas.maintenance),
    async ({ user, body }) => {
      await drain(db, user.name, body.reason);
      await supervisor.catchUp();
      return maintenanceStatus(db);
    },
  );

  api.post('/api/maintenance/resume', route('admin', 'Start jobs again', {}, schemas.maintenance), async ({ user }) => {
    await resumeQueue(db, user.name);
    await supervisor.catchUp();
    return maintenanceStatus(db);
  });

  api.get(
    '/api/usage',
    route('admin', 'GPU-hours by user, group and profile', { querystring: schemas.usageQuery }, schemas.usageReport),
    ({ query }) => reportUsage(db, query),
  );
}
