import type { V1Job } from '@kubernetes/client-node';
import { CAPSULE_VARIABLES, RUNNER_CONFIG_FILE, type RunnerConfig } from '../../contract/api/runner-config.ts';
import { messageOf } from '../../contract/errors.ts';
import type { NodeLaunch } from '../../contract/executor.ts';
import type { Mount } from '../../contract/isolation.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { stageCapsule } from '../capsule.ts';
import { nodeMounts, runnerMounts } from '../containers.ts';
import type { Executor, JobStatus, RunDeployment } from '../executor.ts';
import { KubernetesClient } from './client.ts';
import { jobStatusOf, silentlyWaiting } from './job-status.ts';
import { headlessService, metadata, nodeJobs, PART_LABEL, RUN_LABEL, runnerJob, type Site } from './manifests.ts';
import type { KubernetesRequest, KubernetesSettings } from './settings.ts';

/** What the server's account must be allowed in the namespace. */
export const KUBERNETES_PERMISSIONS = [
  { group: 'batch', resource: 'jobs', verbs: ['create', 'list', 'deletecollection'] },
  { group: '', resource: 'pods', verbs: ['list'] },
  { group: '', resource: 'events', verbs: ['list'] },
  { group: '', resource: 'secrets', verbs: ['create', 'delete'] },
  { group: '', resource: 'services', verbs: ['create', 'get', 'delete'] },
];

export class KubernetesExecutor implements Executor {
  readonly pollMs: number;
  readonly #settings: KubernetesSettings;
  readonly #client: KubernetesClient;
  readonly #in: { namespace: string };

  constructor(settings: KubernetesSettings) {
    this.pollMs = settings.poll_interval * 1000;
    this.#settings = settings;
    this.#client = new KubernetesClient(settings);
    this.#in = { namespace: settings.namespace };
  }

  async start(deployment: RunDeployment, config: RunnerConfig): Promise<undefined> {
    const site = await this.#site(deployment, await runnerMounts(deployment, config));
    // An attempt that was cut short may have left one, with a credential that no longer works.
    await this.#deleteSecret(site.spec, 'runner');
    await this.#createSecret(site.spec, 'runner', { [RUNNER_CONFIG_FILE]: JSON.stringify(config) });
    await this.#createJob(runnerJob(site));
  }

  async startNodes(deployment: RunDeployment, launch: NodeLaunch): Promise<void> {
    const { stage, runner, token } = launch;
    const site = await this.#site(deployment, await nodeMounts(deployment, launch));
    await this.#createSecret(site.spec, stage, {
      [CAPSULE_VARIABLES.runner]: runner,
      [CAPSULE_VARIABLES.token]: token,
    });
    for (const job of nodeJobs(site, stage)) await this.#createJob(job);
    // It comes last, so that it also shows that every Job was made.
    const body = headlessService(site.spec);
    await this.#client.tolerating(409, ({ core }) => core.createNamespacedService({ ...this.#in, body }));
  }

  async inspect(spec: JobSpec): Promise<JobStatus> {
    const name = metadata(spec, 'nodes').name ?? '';
    const service = await this.#client.tolerating(404, ({ core }) => core.readNamespacedService({ ...this.#in, name }));
    // Whatever becomes of filling the cache, the job goes on.
    const selector = this.#selector(spec, `,${PART_LABEL}!=cache`);
    const [{ items: jobs }, { items: pods }] = await Promise.all([
      this.#client.call(({ batch }) => batch.listNamespacedJob(selector)),
      this.#client.call(({ core }) => core.listNamespacedPod(selector)),
    ]);
    const silent = silentlyWaiting({ jobs, pods });
    const about = { ...this.#in, fieldSelector: `involvedObject.name=${silent},type=Warning` };
    const warnings = silent ? (await this.#client.call(({ core }) => core.listNamespacedEvent(about))).items : [];
    const jobsMade = 1 + (service ? spec.resources.pools.length : 0);
    return jobStatusOf({ jobs, pods, jobsMade, warnings }, this.#settings.pull_patience * 1000);
  }

  async destroy(spec: JobSpec): Promise<boolean> {
    const jobs = { ...this.#selector(spec), propagationPolicy: 'Background' };
    await this.#client.call(({ batch }) => batch.deleteCollectionNamespacedJob(jobs));
    const name = metadata(spec, 'nodes').name ?? '';
    await this.#client.tolerating(404, ({ core }) => core.deleteNamespacedService({ ...this.#in, name }));
    for (const part of ['runner', 'job', 'cache']) await this.#deleteSecret(spec, part);
    const { items: pods } = await this.#client.call(({ core }) => core.listNamespacedPod(this.#selector(spec)));
    return pods.every(({ status }) => ['Succeeded', 'Failed'].includes(status?.phase ?? ''));
  }

  async objection({ resources: { requests } }: JobSpec): Promise<string | undefined> {
    if (requests.length === 1 || !requests.some(({ queue }: KubernetesRequest) => queue)) return undefined;
    return 'Kueue admits each pool by itself, so one could hold its GPUs while another waits for ever. Name only one --profile';
  }

  async check(): Promise<string | undefined> {
    const { namespace } = this.#in;
    const denied: string[] = [];
    try {
      for (const { group, resource, verbs } of KUBERNETES_PERMISSIONS) {
        for (const verb of verbs) {
          if (!(await this.#client.may({ namespace, group, resource, verb }))) denied.push(`${verb} ${resource}`);
        }
      }
    } catch (error) {
      return `${messageOf(error)} Check executors.kubernetes.kubeconfig and .context in server.yaml.`;
    }
    if (denied.length === 0) return undefined;
    return `In the namespace ${namespace}, the server's account may not ${denied.join(', ')}. Bind it to a Role that allows that.`;
  }

  async #site(deployment: RunDeployment, mounts: Mount[]): Promise<Site> {
    return { ...deployment, mounts, settings: this.#settings, capsule: await stageCapsule(deployment.storageRoot) };
  }

  #selector({ run_id }: JobSpec, more = '') {
    return { ...this.#in, labelSelector: `${RUN_LABEL}=${run_id}${more}` };
  }

  #createJob(body: V1Job) {
    return this.#client.tolerating(409, ({ batch }) => batch.createNamespacedJob({ ...this.#in, body }));
  }

  #createSecret(spec: JobSpec, part: string, stringData: Record<string, string>) {
    const body = { metadata: metadata(spec, part), immutable: true, stringData };
    return this.#client.tolerating(409, ({ core }) => core.createNamespacedSecret({ ...this.#in, body }));
  }

  #deleteSecret(spec: JobSpec, part: string) {
    const name = metadata(spec, part).name ?? '';
    return this.#client.tolerating(404, ({ core }) => core.deleteNamespacedSecret({ ...this.#in, name }));
  }
}
