import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word } from 'unbash'
import { noteBuiltin } from './builtins'
import { Variables } from './variables'
import { type Arg, fixedArg, likelyName, readWord, trustedName } from './words'
import { unwrap } from './wrappers'

export interface Invocation {
  /** The program's name and its arguments. */
  words: [Arg, ...Arg[]]
  /** Its source text, quotes and all, unless a wrapper runs it. */
  source?: string
  /** It only runs other commands, which are listed too. */
  transparent: boolean
}

/** Everything that a shell line may do, whichever of its branches are taken. */
export interface Line {
  commands: Invocation[]
  redirects: { kind: 'read' | 'edit'; target: Arg }[]
  /** Its words outside commands and redirections: what it assigns, tests, loops over or feeds in. */
  values: Arg[]
  /** Where it changes folder to, in order. Undefined if that cannot be followed. */
  moves: string[] | undefined
  /** Why it runs a command that cannot be made out at all. */
  unknowns: string[]
  /** Why, though every command is plain, it could be made to run something else. */
  doubts: string[]
}

const MAX_WRAPPING = 16
export const HARMLESS_FILES = /^\/dev\/(null|stdout|stderr|stdin|tty|fd\/[012])$/
const REPEATING = new Set(['For', 'ArithmeticFor', 'Select', 'While', 'Function'])

export function readLine(source: string, userHome: string): Line {
  const reader = new LineReader(userHome)
  reader.script(source, { source, depth: 0, repeats: false })
  reader.line.doubts.push(...reader.variables.doubts())
  return reader.line
}

interface Scope {
  /** The text that positions refer to. */
  source: string
  /** How many wrappers lie around it. */
  depth: number
  /** It may run many times, or later than it is written. */
  repeats: boolean
}

class LineReader {
  readonly line: Line = { commands: [], redirects: [], values: [], moves: [], unknowns: [], doubts: [] }
  readonly variables = new Variables()

  constructor(private readonly userHome: string) {}

  script(source: string, scope: Scope): void {
    if (source.includes('\0')) this.line.unknowns.push('it contains a null character')
    // Bash joins continued lines before it reads tokens such as `$'`, and the parser does not always.
    if (/\S\\\n\S/.test(source)) this.line.doubts.push('a word in it is continued on the next line')
    try {
      this.visit(parse(source), { ...scope, source })
    } catch (error) {
      if (!(error instanceof RangeError)) throw error
      this.line.unknowns.push('it is nested too deeply')
    }
  }

  private visit(node: SyntaxNode, outer: Scope): void {
    let scope = REPEATING.has(node.type) ? { ...outer, repeats: true } : outer
    if (node.type === 'Script') {
      if (node.source !== undefined) scope = { ...scope, source: node.source }
      if (node.errors?.[0]) this.line.unknowns.push(`it does not parse (${node.errors[0].message})`)
    } else if (node.type === 'Command') this.command(node, scope)
    else if (node.type === 'Redirect') this.redirect(node)
    else this.expression(node, scope.source)
    forEachChild(node, (child) => {
      if (child.type === 'Word' && node.type !== 'Command' && node.type !== 'Redirect')
        this.line.values.push(this.word(child))
      this.visit(child, scope)
    })
  }

  /** Notes what syntax other than commands does with variables. */
  private expression(node: SyntaxNode, source: string): void {
    const { variables, line } = this
    switch (node.type) {
      case 'Assignment': {
        const { name, index, value } = node
        // Bash expands `a=(…)b` like any word, but the parser leaves it unread.
        if (value.type === 'Word' && value.text.startsWith('(')) line.unknowns.push(`the list in ${name} is malformed`)
        if (index) variables.arithmetic(index.text)
        variables.assign(name, value.type === 'Word' ? value.text : undefined)
        for (const { text } of value.type === 'ArrayValue' ? value.elements : []) {
          if (text.startsWith('[')) variables.arithmetic(text.slice(0, text.lastIndexOf(']') + 1))
        }
        break
      }
      case 'For':
      case 'Select':
        for (const word of node.wordlist ?? [undefined]) variables.assign(node.name.value, word?.text)
        break
      case 'HereDocBody':
        if (node.parts?.some(({ type }) => type !== 'Literal'))
          line.values.push({ value: node.text, head: '', dynamic: true, splits: false })
        break
      case 'Coproc':
        if (node.name) variables.assign(node.name.text)
        break
      case 'FileDescriptorVariable':
        variables.assign(node.name, '0')
        break
      case 'ArithmeticExpansion':
        variables.arithmetic(node.text.slice(1))
        break
      case 'ArithmeticCommand':
        variables.arithmetic(node.body)
        break
      case 'ArithmeticFor':
        for (const part of [node.initialize, node.test, node.update]) {
          if (part) variables.arithmetic(source.slice(part.pos, part.end))
        }
        break
      case 'TestUnary':
        if (node.operator === '-v') variables.mention(node.operand.value)
        break
      case 'TestBinary':
        if (/^-(eq|ne|[lg][te])$/.test(node.operator)) variables.arithmetic(`${node.left.text} ${node.right.text}`)
        break
      case 'ParameterExpansion': {
        const { parameter, prefix, index, operation } = node
        if (index) variables.arithmetic(index.text)
        if (operation?.type === 'Slice')
          variables.arithmetic(`${operation.offset.text} ${operation.length?.text ?? ''}`)
        if (operation?.type === 'Default' && operation.operator.endsWith('=')) variables.assign(parameter)
        // In a quoted operand bash drops inner quotes first, so `$"(` and `$'$(` can start a substitution.
        if (
          /\$['"]/.test(node.text) ||
          prefix === '!' ||
          operation?.type === 'Transform' ||
          operation?.type === 'Unknown'
        )
          line.doubts.push(`${node.text} can evaluate text, which can run commands`)
        break
      }
      case 'CommandExpansion':
      case 'ProcessSubstitution':
      case 'ArithmeticCommandExpansion':
        if (!node.script) line.unknowns.push('a substitution in it does not parse')
        break
    }
  }

  private redirect({ operator, target: word }: Redirect): void {
    if (!word || (word.parts?.length === 1 && word.parts[0]?.type === 'ProcessSubstitution')) return
    const target = this.word(word)
    const duplicates = operator.endsWith('&') && /^(\d+-?|-)$/.test(target.value)
    if (duplicates || HARMLESS_FILES.test(target.value)) return
    // Bash expands the target of `>&` a second time.
    if (operator === '>&' && (target.dynamic || /[$`<>(*?[{~\\'"]/.test(target.value)))
      this.line.unknowns.push('the target of its >& is computed')
    this.line.redirects.push({ kind: operator === '<' || operator === '<&' ? 'read' : 'edit', target })
  }

  private word(word: Word): Arg {
    return readWord(word, this.userHome)
  }

  private command({ name, args }: Command, scope: Scope): void {
    if (!name) return
    const words = args.map((arg) => {
      if (arg.type === 'Word') return this.word(arg)
      const head = `${arg.name}=`
      if (arg.value.type === 'ArrayValue') return { value: head, head, dynamic: true, splits: false }
      const value = this.word(arg.value)
      return { ...value, value: head + value.value, head: head + value.head, splits: false }
    })
    this.invoke([this.word(name), ...words], scope, [name, ...args].map(({ text }) => text).join(' '))
  }

  private invoke([first, ...args]: Arg[], scope: Scope, source?: string): void {
    if (!first) return
    const { line } = this
    const invocation: Invocation = { words: [first, ...args], source, transparent: false }
    line.commands.push(invocation)
    if (first.dynamic) line.unknowns.push(`the command ${first.value} is computed as the line runs`)
    else if (scope.depth > MAX_WRAPPING) line.unknowns.push('it is nested too deeply')
    else {
      const doubt = noteBuiltin(first.value, args, this.variables)
      if (doubt) line.doubts.push(doubt)
      if (/^(cd|pushd|popd)$/.test(first.value)) this.move(args, scope)
      invocation.transparent = this.unwrap(first, args, scope)
    }
  }

  private move([target = fixedArg(this.userHome), ...rest]: Arg[], scope: Scope): void {
    if (scope.repeats || rest.length > 0 || target.dynamic || /^[-+]/.test(target.value)) this.line.moves = undefined
    else this.line.moves?.push(target.value)
  }

  /** Reads what a wrapper runs. True if the wrapper itself needs no permission. */
  private unwrap(first: Arg, args: Arg[], scope: Scope): boolean {
    const name = likelyName(first.value)
    const wrapped = unwrap(name, args)
    if (!wrapped) return false
    const { line } = this
    if (wrapped.unknown) line.unknowns.push(`what ${name} runs here cannot be told beforehand`)
    if (wrapped.doubtful) line.doubts.push(`${name} may run more than its arguments show`)
    if (wrapped.roams) line.moves = undefined
    for (const assignment of wrapped.assignments ?? []) {
      const at = assignment.indexOf('=')
      this.variables.assign(assignment.slice(0, at), assignment.slice(at + 1))
      line.values.push(...args.filter(({ value }) => value === assignment))
    }
    const inner = { ...scope, depth: scope.depth + 1, repeats: scope.repeats || name === 'trap' }
    for (const command of wrapped.commands ?? []) this.invoke(command, inner)
    for (const script of wrapped.scripts ?? []) this.script(script, inner)
    return !!wrapped.transparent && trustedName(first.value) === name
  }
}
