import { expect, test } from 'vitest';
import { JOB_VARIABLES } from './job-variables.ts';

const INTRODUCTION = `# Job variables

<!-- Generated from src/contract/job-variables.ts by "npm run docs". -->

Your script finds its folders, hardware and services through these environment variables. To see their values, run
\`tp submit <experiment> --dry-run\`, or run \`env | grep -E '^(TUNEPLANE_|NRL_|VOLUMES_DIR|HF_)'\` inside a job.

A variable with no value is left unset, so your script's default applies.
`;

const OTHER_VARIABLES = `
## Other variables

A job inherits nothing from the server's or the submitter's environment. Besides the variables above, it gets:

- \`PATH\`, \`HOME\`, \`TMPDIR\`, \`LANG\`, \`USER\`, \`LOGNAME\`, \`PYTHONPATH\`, \`PYTHONUNBUFFERED\` and \`CUDA_DEVICE_ORDER\`;
- \`TORCH_ELASTIC_SHUTDOWN_TIMEOUT\`, set to the server's \`stop_grace\`;
- \`VIRTUAL_ENV\`, \`CONDA_PREFIX\` or \`PYTHONUSERBASE\`, if its Python needs them;
- \`TRAINPLANE_PACKAGES\`, which names the [added packages](methods.md#adding-a-package), if it runs in a method's runtime.

You cannot set the variables in this page's tables. \`--env-var\` refuses them. The server's \`extra_env\` ignores them, with a
warning in the job's log. Any other \`TUNEPLANE_\` or \`NRL_\` name is passed on, with a warning that suggests the closest known name.
`;

test('the reference page is the table in the code', async () => {
  const sections = Object.entries(JOB_VARIABLES).map(([group, variables]) => {
    const rows = variables.map(
      ({ name, meaning, value }) =>
        `| \`${name}\` | ${meaning}${value ? '' : '. Reserved: this release never sets it'} |`,
    );
    return `\n## ${group}\n\n| variable | value |\n| --- | --- |\n${rows.join('\n')}\n`;
  });
  const page = INTRODUCTION + sections.join('') + OTHER_VARIABLES;
  await expect(page).toMatchFileSnapshot('../../docs/job-variables.md');
});
