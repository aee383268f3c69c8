import { expect, test } from 'vitest';
import { JOB_VARIABLES } from './job-variables.ts';

const INTRODUCTION = `# Job variables

<!-- Generated from src/contract/job-variables.ts by "npm run docs". -->

In a job, \`env | grep -E '^(TUNEPLANE_|NRL_|VOLUMES_DIR|HF_)'\` shows the contract.

- An empty value is left unset, so a script's own default applies.
- Only the platform sets these names. \`--env-var\` with one is refused; in \`extra_env\` it is ignored, with a warning in the job's log.
- Any other \`TUNEPLANE_\` or \`NRL_\` name is passed on, with a warning that gives the nearest right spelling.
- Nothing of the server's or the submitter's environment is inherited. Besides these, a job has \`PATH\`, \`HOME\`, \`TMPDIR\`, \`LANG\`, \`USER\`, \`LOGNAME\`, \`PYTHONPATH\`, \`PYTHONUNBUFFERED\`, \`TORCH_ELASTIC_SHUTDOWN_TIMEOUT\` (the deployment's \`stop_grace\`), \`CUDA_DEVICE_ORDER\`, and whichever of \`VIRTUAL_ENV\`, \`CONDA_PREFIX\` and \`PYTHONUSERBASE\` its Python needs. In a method's runtime it also has \`TRAINPLANE_PACKAGES\`, which names the [added packages](methods.md#adding-a-package).
`;

test('the reference page is the table in the code', async () => {
  const sections = Object.entries(JOB_VARIABLES).map(([group, variables]) => {
    const rows = variables.map(
      ({ name, meaning, value }) =>
        `| \`${name}\` | ${meaning}${value ? '' : '. Reserved: this release never sets it'} |`,
    );
    return `\n## ${group}\n\n| variable | value |\n| --- | --- |\n${rows.join('\n')}\n`;
  });
  await expect(INTRODUCTION + sections.join('')).toMatchFileSnapshot('../../docs/job-variables.md');
});
