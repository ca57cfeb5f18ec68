// Each script hands the words up to the cursor back to `rivet completions`, joined by tabs, and gets one line of
// `word<tab>description` for each candidate. So a script that was saved once also knows later commands and flags.
export const wordsVariable = 'RIVET_COMPLETE';

const bash = `_rivet() {
  local IFS=$'\\t' word description
  local typed="\${COMP_WORDS[*]:0:COMP_CWORD+1}"
  COMPREPLY=()
  while read -r word description; do
    COMPREPLY+=("$word")
  done < <(${wordsVariable}="$typed" rivet completions bash)
}
complete -o default -F _rivet rivet`;

const elvish = `use str
set edit:completion:arg-completer[rivet] = {|@words|
  tmp E:${wordsVariable} = (str:join "\\t" $words)
  var lines = [(e:rivet completions elvish)]
  if (== (count $lines) 0) { edit:complete-filename $words[-1] }
  for line $lines {
    var word description = (str:split "\\t" $line)
    edit:complex-candidate $word &display=$word' '$description
  }
}`;

const fish = `function __rivet_complete
    set -l partial (commandline -ct)
    set -lx ${wordsVariable} (string join -- \\t (commandline -opc) "$partial")
    rivet completions fish | string match -e ''; or __fish_complete_path "$partial"
end
complete -c rivet -f -a '(__rivet_complete)'`;

const powershell = `Register-ArgumentCompleter -Native -CommandName rivet -ScriptBlock {
  param($partial, $ast, $cursor)
  $before = @($ast.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { "$_" })
  $env:${wordsVariable} = ($before + $partial) -join "\`t"
  try { $lines = rivet completions powershell } finally { Remove-Item Env:${wordsVariable} }
  foreach ($line in $lines) {
    $word, $description = $line -split "\`t"
    [System.Management.Automation.CompletionResult]::new($word, $word, 'ParameterValue', "$word $description")
  }
}`;

const zsh = `#compdef rivet
_rivet() {
  local typed="\${(pj:\\t:)words[1,CURRENT]}"
  local -a found=(\${(f)"$(${wordsVariable}=$typed rivet completions zsh)"})
  found=(\${found/$'\\t'/:})
  if (( $#found )); then _describe rivet found; else _files; fi
}
if [[ $funcstack[1] == _rivet ]]; then _rivet "$@"; else compdef _rivet rivet; fi`;

export const completionScripts = { bash, elvish, fish, powershell, zsh };
