/** A job that plays one episode, and prints what the command in `COMMAND` did in its workspace. */
export const AGENT = `import { EnvironmentClient } from 'tuneplane';
const environment = await EnvironmentClient.connect();
await environment.reset({ index: 0 });
console.log((await environment.callTool('bash', { command: process.env.COMMAND })).observation.result.data);
await environment.reply('7888');
environment.close();`;
