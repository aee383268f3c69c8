import * as schemas from '../../contract/api/registry.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { audit } from '../accounts/audit.ts';
import { actsFor } from '../accounts/groups.ts';
import { exclusively } from '../db/ordering.ts';
import type { Db, UserRow } from '../db/tables.ts';
import { type Api, route } from '../http/api.ts';
import { leaksBetweenVersions } from '../integrity/versions.ts';
import { requireRun } from '../records/queries.ts';
import { resolveArtifact } from '../registry/artifacts.ts';
import { changeShares, removedToRevoke, type Shared, sharesOf } from '../registry/shares.ts';
import { resolveVolume } from '../registry/volumes.ts';
import type { Services } from '../services/services.ts';

export function shareRoutes(api: Api, services: Services): void {
  const { db } = services;

  api.get(
    '/api/shares',
    route(
      'viewer',
      "Whom one of the caller's things is shared with",
      { querystring: schemas.shareQuery },
      schemas.shares,
    ),
    async ({ user, query }) => {
      const shared = await requireOwned(db, user, query);
      return { ref: refOf(shared), ...(await sharesOf(db, shared)) };
    },
  );

  api.post(
    '/api/shares',
    route('operator', 'Share something, or stop sharing it', { body: schemas.shareChange }, schemas.sharing),
    async ({ user, body }) => {
      const { shared, ...sharing } = await exclusively(db, 'registry', async (tx) => {
        const shared = (await removedToRevoke(tx, user.name, body)) ?? (await requireOwned(tx, user, body));
        await changeShares(tx, shared, body);
        const record = (action: 'share' | 'unshare', words: string[]) =>
          audit(tx, user.name, { action, subject: refOf(shared), detail: [shared.kind, ...words].join(' ').trim() });
        if (body.add.length > 0) await record('share', [...body.add.map((name) => `+${name}`), body.grant ?? '']);
        if (body.remove.length > 0)
          await record(
            'unshare',
            body.remove.map((name) => `-${name}`),
          );
        return { shared, ref: refOf(shared), ...(await sharesOf(tx, shared)) };
      });
      const opensTasks = shared.kind === 'environment' && body.add.length > 0;
      return { ...sharing, warnings: opensTasks ? await leaksBetweenVersions(services, shared) : [] };
    },
  );
}

const refOf = ({ kind, owner, name }: Shared) => (kind === 'run' ? name : `${owner}/${name}`);

async function requireOwned(db: Db, user: UserRow, wanted: Pick<schemas.ShareChange, 'kind' | 'ref'>): Promise<Shared> {
  const shared = await findShared(db, user, wanted);
  if (await actsFor(db, user.name, shared.owner)) return shared;
  throw new TrainplaneError('forbidden', `Only ${shared.owner} can share ${refOf(shared)}. Ask them.`);
}

async function findShared(
  db: Db,
  user: UserRow,
  { kind, ref }: Pick<schemas.ShareChange, 'kind' | 'ref'>,
): Promise<Shared> {
  if (kind === 'run') return { kind, owner: (await requireRun(db, user, ref)).owner, name: ref };
  const found = await (kind === 'volume'
    ? resolveVolume(db, user.name, ref)
    : resolveArtifact(db, user.name, kind, ref));
  return { kind, owner: found.owner, name: found.name };
}
