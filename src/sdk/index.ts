// What JavaScript in a job or a plugin gets from `import ... from 'tuneplane'`.
export * as answers from '../answers/index.ts';
export type { Rollout, Step, ToolCall, ToolDescription, Turn } from '../contract/episode.ts';
export type { MixMember } from '../contract/mix.ts';
export { Done, Fault } from '../contract/plugin-signals.ts';
export type { PublicTask, Task } from '../contract/task.ts';
export { EnvironmentClient, EnvironmentError, type StepResult } from './environment-client.ts';
export * as judge from './judge.ts';
export * as report from './report.ts';
export * as sandbox from './sandbox.ts';
export * as workspace from './workspace.ts';
