/** Variables through which the shell, the loader or a common tool can be made to run something else. */
const STEERING = [
  /^(LD_|DYLD_|GIT_|BASH|SSH_|SUDO_|XDG_|NPM_|YARN_|PNPM_|PIP_|UV_|CARGO_|RUSTC|PERL|RUBY|LESS|PS[0-4]$)/,
  /^(PYTHON(STARTUP|WARNINGS|INSPECT|BREAKPOINT|USERBASE)|PYTEST_PLUGINS|GOTOOLCHAIN|GOENV|MAKEFILES)$/,
  /(PATH|HOME|SHELL|PAGER|EDITOR|BROWSER|ASKPASS|OPTS|OPTIONS|FLAGS|CONFIG|COMMAND|_PROXY|_RSH)$/,
  /^(ENV|IFS|VISUAL|ZDOTDIR|CC|CXX|LD|AR|MAKE|PWD|OLDPWD|EXECIGNORE|GLOBIGNORE|POSIXLY_CORRECT|TEXTDOMAINDIR)$/,
  // Bash evaluates what is assigned to these as arithmetic.
  /^(S?RANDOM|OPTIND|HISTCMD|SECONDS|MAILCHECK)$/,
]

/** Bash fills these with text from the line itself. */
const FILLED_BY_BASH = /^(_|BASH\w*|REPLY|OPTARG|MAPFILE|PWD|OLDPWD|DIRSTACK|FUNCNAME|SHELLOPTS)$/

const NUMERIC_EXPANSION = /\$[?#$!]|\$\{#\w+(\[[@*]\])?\}/g
const WHOLE_VARIABLE = /(?<![\w}"])"?\$(?:([a-z_]\w*)|\{([a-z_]\w*)\})"?(?![\w$"])/gi

function steers(name: string): boolean {
  // npm and proxies are also steered in lower case; elsewhere `path` or `flags` is just a script's own variable.
  return /^npm_|_proxy$/i.test(name) || STEERING.some((pattern) => pattern.test(name))
}

/**
 * Follows what a line does with variables. Bash evaluates the text of a variable that arithmetic mentions, and the
 * subscript in a variable's name, so `a[$(command)]` runs from places that look like data.
 */
export class Variables {
  private readonly holdingText = new Set<string>()
  private readonly evaluated = new Set<string>()
  private readonly found: string[] = []

  /** `target` is a name, perhaps with a subscript. `value` is its source text, if the line gives one. */
  assign(target: string, value?: string): void {
    const name = this.mention(target)
    if (steers(name)) this.found.push(`it sets ${name}, which can change what runs`)
    if (value === undefined || !/^(-?\d*|\{\d+\.\.\d+\}|\$\?|\$\(\([^()`]*\)\))$/.test(value))
      this.holdingText.add(name)
  }

  /** Notes text that bash takes for a variable's name, and returns the name. */
  mention(target: string): string {
    const [, name, subscript] = /^(\w+)(?:\[(.*)\])?$/s.exec(target) ?? []
    if (name === undefined) this.found.push('it uses a computed variable name')
    if (subscript !== undefined) this.arithmetic(subscript)
    return name ?? ''
  }

  /** Notes source text that bash evaluates as arithmetic. */
  arithmetic(source: string): void {
    if (source === '@') return
    const text = source.replace(NUMERIC_EXPANSION, '0').replace(WHOLE_VARIABLE, '$1$2')
    if (/[^\w\s+\-*/%<>=!&|^~?:,;()#[\]]/.test(text))
      this.found.push('its arithmetic evaluates text, which can run commands')
    for (const [name] of text.matchAll(/\b[a-z_]\w*/gi)) this.evaluated.add(name)
    for (const [, name = ''] of text.matchAll(/\b(\w+)\s*=(?!=)/g)) this.assign(name, '0')
  }

  /** Reasons why the line may run something other than what it shows. */
  doubts(): string[] {
    const unsafe = [...this.evaluated].filter((name) => this.holdingText.has(name) || FILLED_BY_BASH.test(name))
    return [
      ...this.found,
      ...unsafe.map((name) => `its arithmetic evaluates the text in ${name}, which can run commands`),
    ]
  }
}
