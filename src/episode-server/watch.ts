import type { AlertRecord } from '../contract/api/alerts.ts';
import type { Alert } from '../contract/api/ingest.ts';
import type { EpisodeRecord, FaultRecord } from '../contract/episode.ts';
import type { FaultPolicy } from '../contract/job-spec.ts';
import { CutOffShare } from '../diagnosis/cut-off-share.ts';
import { FlatReward } from '../diagnosis/flat-reward.ts';
import { OneReply } from '../diagnosis/one-reply.ts';
import { UnreadReplies } from '../diagnosis/unread-replies.ts';
import type { Environment } from '../episodes/environment.ts';
import { type Fault, FaultRate } from '../episodes/fault-rate.ts';
import type { EpisodeServerEvent } from './messages.ts';

const FAULTS_LOGGED = 5;

/**
 * Watches one environment's episodes for faults, unread replies, a flat reward and a policy that degenerates. Each
 * environment of a mix has its own, since the others' episodes would hide the trouble of one that is seldom drawn.
 */
export class Watch {
  readonly #tell: (event: EpisodeServerEvent) => void;
  readonly #label: string | undefined;
  readonly #unreadReplies = new UnreadReplies(
    (alert) => this.alert(alert),
    (alert) => this.lasting(alert),
  );
  #faultRate: FaultRate | undefined;
  #flatReward: FlatReward | undefined;
  #oneReply: OneReply | undefined;
  #cutOffShare: CutOffShare | undefined;
  #faults = 0;
  #step: number | undefined;
  #stepOfFault: number | undefined;

  /** `label` names the environment in all that is told of it. Only a mix needs that. */
  constructor(tell: (event: EpisodeServerEvent) => void, label?: string) {
    this.#tell = tell;
    this.#label = label;
  }

  watchFaults({ activity }: Environment, policy: FaultPolicy): void {
    this.#faultRate = new FaultRate(policy, this.#label ? `episodes of ${this.#label}` : 'episodes', activity);
  }

  watchRewards(environment: Environment, runId: string): void {
    const onAlert = (alert: AlertRecord) => this.lasting(alert);
    this.#flatReward = new FlatReward(environment, onAlert);
    if (environment.attempts) return;
    const samples = `tp job samples ${runId}${this.#label ? ` --environment ${this.#label}` : ''} --no-validation`;
    this.#oneReply = new OneReply(environment, samples, onAlert);
    this.#cutOffShare = new CutOffShare(samples, onAlert);
  }

  observe(episode: EpisodeRecord, startedAt: number): void {
    if (episode.fault && ++this.#faults <= FAULTS_LOGGED) this.notice(faultNotice(episode.fault));
    this.#step = episode.train_step;
    if (episode.fault) this.#stepOfFault = episode.train_step;
    if (episode.status !== 'abandoned')
      this.#observeFault(episode.fault && { source: episode.fault.source, startedAt });
    this.#unreadReplies.observe(episode);
    this.#flatReward?.observe(episode);
    if (episode.validation) return;
    this.#oneReply?.observe(episode);
    this.#cutOffShare?.observe(episode);
  }

  async atEnd(): Promise<void> {
    this.#cutOffShare?.closeBlock();
    await this.#flatReward?.atEnd();
  }

  notice(line: string): void {
    this.#tell({ type: 'notice', line: this.#label ? `${line} (${this.#label})` : line });
  }

  alert({ code, message }: Alert): void {
    this.#tell({ type: 'alert', alert: { code, message: this.labelled(message) } });
  }

  /** Raises or ends an alert whose cause can end. An ending names the last step that showed the cause. */
  lasting(alert: AlertRecord, message = this.labelled(alert.message)): void {
    this.#tell({ type: 'alert', alert: { step: this.#step, ...alert, message, subject: this.#label ?? 'episodes' } });
  }

  labelled(message: string): string {
    return this.#label ? `${this.#label}: ${message}` : message;
  }

  #observeFault(fault: Fault | undefined): void {
    const wasAlerting = this.#faultRate?.isAlerting;
    const ruling = this.#faultRate?.observe(fault);
    if (ruling?.action === 'stop') this.#tell({ type: 'fault-rate', message: ruling.message });
    // This message names its environment already.
    if (ruling?.action === 'warn') this.lasting({ code: 'fault_rate', message: ruling.message }, ruling.message);
    if (wasAlerting && !this.#faultRate?.isAlerting)
      this.lasting({
        code: 'fault_rate',
        over: true,
        step: this.#stepOfFault,
        message: 'Few of the latest episodes faulted.',
      });
  }
}

/** The trainer can read its log, so the plugin's own words stay out of it. */
function faultNotice({ source, message }: FaultRecord): string {
  return `fault: the ${source} failed (${message}), so an episode has no reward. See "tp job samples --status faulted".`;
}
