import { Argument, type Command } from 'commander';
import { FILES, SCRIPTS } from '../completion/scripts.ts';
import { action } from '../output/result.ts';

export function register(program: Command): void {
  const name = program.name();
  const loading = `
To load it in every session:
  bash  add to ~/.bashrc:                   eval "$(${name} completion bash)"
  zsh   add to ~/.zshrc:                    eval "$(${name} completion zsh)"
  fish  add to ~/.config/fish/config.fish:  ${name} completion fish | source`;
  program
    .command('completion')
    .description('print the script that makes Tab complete commands, flags, experiments and methods')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText('after', loading)
    .action(
      action((shell: keyof typeof SCRIPTS) => {
        const script = SCRIPTS[shell](name);
        return { json: { shell, script }, text: script };
      }),
    );
  program.command('complete <line>', { hidden: true }).action(async (line: string) => {
    const offer = (await import('../completion/candidates.ts')).candidatesFor(program, line);
    if (offer === 'files') return console.log(FILES);
    for (const { value, description } of offer) console.log(description ? `${value}\t${description}` : value);
  });
}
