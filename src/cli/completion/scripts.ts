// Each script hands the line so far to `tp complete` as one word, so that nothing in it is run, and an upgrade needs no
// new script. The answer is FILES, or a candidate on each line with its description after a tab.

export const FILES = ':files';

const bash = (program: string) => `_${program}() {
  local value description
  COMPREPLY=()
  while IFS=$'\\t' read -r value description; do
    if [[ $value == ${FILES} ]]; then
      compopt -o default
    elif [[ $COMP_WORDBREAKS == *=* ]]; then
      COMPREPLY+=("\${value#*=}")
    else
      COMPREPLY+=("$value")
    fi
  done < <(${program} complete -- "\${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -F _${program} ${program}`;

const zsh = (program: string) => `#compdef ${program}
_${program}() {
  local -a answer
  answer=(\${(f)"$(${program} complete -- "\${words[1,CURRENT-1]} $QIPREFIX$PREFIX" 2>/dev/null)"})
  if [[ $answer[1] == ${FILES} ]]; then
    compset -P 1 '--*='
    _files
  else
    answer=(\${answer/$'\\t'/:})
    _describe ${program} answer
  fi
}
if [[ $funcstack[1] == _${program} ]]; then
  _${program}
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _${program} ${program}
fi`;

const fish = (program: string) => `function __${program}_candidates
    set -l answer (${program} complete -- (commandline --current-process --cut-at-cursor | string collect) 2>/dev/null)
    if test "$answer[1]" = ${FILES}
        # A command that fish does not know is offered files.
        complete --do-complete "__${program}_files "(commandline --current-token --cut-at-cursor)
    else
        string join -- \\n $answer
    end
end
complete --command ${program} --erase
complete --command ${program} --no-files --arguments '(__${program}_candidates)'`;

export const SCRIPTS = { bash, zsh, fish };
