// How much the database grows, rows and indexes included, when a real job plays episodes with long replies.
import Database from 'libsql';
import { Players, type Script } from './client.ts';
import type { Finding } from './measure.ts';
import { bytesOf, type Exchange, realExchanges } from './replies.ts';
import { type Site, withSite } from './site.ts';

const REPLY_CHARACTERS = 4096;
const SESSIONS = 16;

export function storage(): Promise<Finding[]> {
  return withSite(async (site) => {
    const all = realExchanges(REPLY_CHARACTERS);
    const exchanges = all.slice(0, all.length - (all.length % SESSIONS));
    if (exchanges.length === 0) throw new Error(`REPLIES_FILE has too little text for ${SESSIONS} replies of 4 KB.`);
    await push(site, exchanges);
    const { variables } = await site.hold('--environment', 'texts');
    const players = await Players.connect(variables.TUNEPLANE_JOB_ENVIRONMENT_URL ?? '', SESSIONS);
    const before = databaseBytes(site);
    await players.play(scriptOf(exchanges), exchanges.length / SESSIONS);
    await site.untilStored(players.played);
    players.close();
    return [
      {
        work: `Stored size of an episode with a reply of 4 KB, ${exchanges.length.toLocaleString('en')} episodes`,
        unit: 'bytes',
        ours: (databaseBytes(site) - before) / exchanges.length,
        peer: ['its prompt and reply', bytesOf(exchanges) / exchanges.length],
        target: ['at most', 0.6],
      },
    ];
  });
}

async function push(site: Site, exchanges: Exchange[]): Promise<void> {
  await site.write({
    'texts/train.jsonl': exchanges.map(({ prompt }, answer) => `${JSON.stringify({ prompt, answer })}\n`).join(''),
    'texts/environment.yaml': JSON.stringify({
      name: 'texts',
      version: '1.0.0',
      tasks: { train: 'train.jsonl' },
      verifier: { kind: 'plugin', entry: 'builtin:number' },
    }),
  });
  await site.tp('env', 'push', 'texts');
}

function scriptOf(exchanges: Exchange[]): Script {
  return (index) => [
    {
      request: JSON.stringify({ type: 'reset', data: { index, train_step: 1 } }),
      isStep: false,
      isRight: ({ done }) => !done,
    },
    {
      request: JSON.stringify({ type: 'step', data: { text: exchanges[index]?.reply } }),
      isStep: true,
      isRight: ({ done, reward }) => done && reward !== null,
    },
  ];
}

/** The size that the file has once its write-ahead log is written back. */
function databaseBytes(site: Site): number {
  const db = new Database(site.home.database);
  const [size] = db.prepare('select page_count * page_size from pragma_page_count, pragma_page_size').pluck().all();
  db.close();
  return Number(size);
}
