import type { Preview } from '../../contract/api/submission.ts';
import { jobEnvironment, sensitiveValues } from '../../contract/job-environment.ts';
import type { Placement } from '../../contract/job-variables.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { secretsFor } from '../accounts/secrets.ts';
import { grantOf, placeOnFreeGpus } from '../queue/placement.ts';
import { specView } from '../runs/view.ts';
import type { Services } from '../services/services.ts';
import type { Admitted } from './admission.ts';

const MASK = '***';
const LOCAL = 'http://127.0.0.1:<port>';

/** What a job would be given. Whatever is decided only at its start is shown as it would be on an idle machine. */
export async function previewOf(
  services: Services,
  { spec, followUps, warnings: doubts }: Admitted,
  serverUrl: string,
): Promise<Preview> {
  const placement: Placement = {
    storageRoot: services.storageRoot,
    node: {
      rank: 0,
      isWholeJob: capabilitiesOf(spec.resources).runsOnServer,
      rendezvous: { address: '127.0.0.1', port: 29_500 },
    },
    devices: grantOf(placeOnFreeGpus(spec.resources, new Set()) ?? [], spec.resources, []).indexes,
    ingest: spec.supervision.ingest ? { endpoint: `${serverUrl}/api/ingest`, token: MASK } : undefined,
    judge: spec.judge ? { endpoint: `${serverUrl}/api/judge`, token: MASK } : undefined,
    sandbox: spec.sandbox ? { endpoint: LOCAL, token: MASK, fusionUrl: `${LOCAL}/${MASK}/run_code` } : undefined,
    environmentUrl: servedEnvironments(spec).length > 0 ? `${LOCAL}/e/${MASK}` : undefined,
    secrets: await secretsFor(services, spec),
    extraEnv: (await services.settings.current()).extra_env,
  };
  const sensitive = new Set(sensitiveValues(spec, placement));
  const { variables, warnings } = jobEnvironment(spec, placement);
  const masked = Object.entries(variables).map(([name, value]) => [name, sensitive.has(value) ? MASK : value]);
  return {
    spec: specView(spec),
    follow_ups: followUps.map(specView),
    variables: Object.fromEntries(masked),
    warnings: [...warnings, ...doubts],
  };
}
