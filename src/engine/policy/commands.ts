import type { Access, Approved, Confinement, Grant, Mode } from '../../protocol/permissions'
import { oneLine } from '../../protocol/text'
import { wildcard } from '../../system/wildcard'
import { CommandFiles, type Cover, secretFileIn, widestCover } from './command-files'
import type { InformedPolicy } from './facts'
import { isCommandGrant, isTooWide } from './grants'
import { openLocalPorts } from './network'
import { rootsOf } from './paths'
import { modeOf } from './policy'
import {
  allow,
  ask,
  consult,
  describeRule,
  evaluate,
  type Finding,
  type Matcher,
  refuseChange,
  strictest,
  worstCase,
} from './rules'
import { sandboxReads } from './sandbox-reads'
import { sweepsWork } from './shell/git'
import { cutsUpHistory, mayShowHistory } from './shell/history'
import { inspect } from './shell/inspection'
import { type Invocation, type Line, readLine } from './shell/line'
import { commandMatcher, mightMatch, stopsShort, suggestPattern } from './shell/patterns'
import { likelyName, spell } from './shell/words'

type CommandAccess = Extract<Access, { kind: 'command' }>

interface Outcome {
  finding: Finding
  confinement?: Confinement
  cutsUpHistory?: boolean
  mayShowHistory?: boolean
}

export function judgeCommand(access: CommandAccess, policy: InformedPolicy): Outcome & { approved: Approved } {
  const line = readLine(access.command, policy.userHome)
  let known: Cover | undefined
  // It needs many facts, so it is worked out only once a grant is in question.
  const cover = () => (known ??= widestCover(line, access.cwd, policy))
  const grants = policy.grants.filter((grant) => !isCommandGrant(grant) || cover() === 'pattern')
  const judge = new LineJudge(access, line, { ...policy, grants })
  const { finding, confinement } = judge.judge()
  const offered = finding.grants.length > 0 ? narrowOffer(finding, access, cover, policy) : finding
  const secret = offered.action === 'ask' && !confinement && secretFileIn(line, access.cwd, policy)
  const warning = ` It names the secret file \`${secret}\`, and what it prints goes to the model's provider unredacted.`
  return {
    finding: secret ? { ...offered, why: offered.why + warning } : offered,
    confinement,
    cutsUpHistory: cutsUpHistory(line),
    mayShowHistory: mayShowHistory(line),
    approved: isLineGranted(access, policy) && cover() !== 'none' ? 'all' : judge.approved(),
  }
}

function exactGrant({ command, unsandboxed }: CommandAccess, policy: InformedPolicy): Grant {
  return {
    tool: unsandboxed && modeOf(policy) === 'auto' ? 'unsandboxed' : 'bash',
    pattern: command.trim(),
    exact: true,
  }
}

function isLineGranted(access: CommandAccess, policy: InformedPolicy): boolean {
  const { tool, pattern } = exactGrant(access, policy)
  return policy.grants.some((grant) => grant.exact && grant.tool === tool && grant.pattern === pattern)
}

/** Where patterns would allow more than lines like this one, the exact line takes their place. If it is granted, it runs. */
function narrowOffer(question: Finding, access: CommandAccess, cover: () => Cover, policy: InformedPolicy): Finding {
  const offer = question.grants
  // Such a line asks only about places, as `read` would.
  if (offer.every(({ tool }) => tool === 'read')) return question
  if (cover() === 'none') return ask(question.why)
  if (isLineGranted(access, policy)) return allow('You allowed this earlier.')
  const patternsFit = cover() === 'pattern' && offer.every((grant) => isCommandGrant(grant) && !isTooWide(grant))
  return patternsFit ? question : ask(question.why, [exactGrant(access, policy)])
}

const quote = ({ words }: Invocation) => `\`${oneLine(spell(words), 80)}\``
const catchAll: Matcher = (pattern) => pattern === '*'

function offerFor(tool: string, command: Invocation): Grant[] {
  const pattern = suggestPattern(command)
  return pattern ? [{ tool, pattern }] : []
}

class LineJudge {
  private readonly mode: Mode
  private readonly files: CommandFiles
  /** What rules and grants say about each command that needs permission. */
  private readonly ruled = new Map<Invocation, Finding | undefined>()

  constructor(
    private readonly access: CommandAccess,
    private readonly line: Line,
    private readonly policy: InformedPolicy,
  ) {
    this.mode = modeOf(policy)
    this.files = new CommandFiles(this.line, access.cwd, policy)
    for (const command of this.line.commands) {
      if (!command.transparent) this.ruled.set(command, this.consult('bash', command))
    }
  }

  judge(): Outcome {
    const { mode, access, policy } = this
    const contained = this.objections(true)
    if (contained.action === 'deny' || mode === 'full') return { finding: contained }

    if (mode === 'read-only') {
      const problem = policy.facts.sandboxProblem()
      if (problem) return { finding: refuseChange(`commands need the sandbox, which does not work here: ${problem}`) }
      const network = access.unsandboxed ? this.network() : undefined
      return this.confined([network, contained], [], access.unsandboxed)
    }

    if (mode === 'auto') {
      if (access.unsandboxed) return { finding: strictest([...this.leavingSandbox(), this.objections(false)]) }
      const problem = policy.facts.sandboxProblem()
      if (problem) return { finding: this.unconfined(`would run without a sandbox (${problem})`) }
      return this.confined([contained, ...this.sweepingCommands()], rootsOf(policy), false)
    }

    const finding = this.unconfined('is not allowed yet, and commands ask in this mode')
    const inspects = finding.action === 'ask' && !access.unsandboxed && this.onlyInspects()
    return inspects && !policy.facts.sandboxProblem()
      ? this.confined([allow('It only inspects, in the read-only sandbox.')], [], false)
      : { finding }
  }

  /** Whether the line would run on the person's word alone, were there no sandbox. */
  approved(): Approved {
    if (this.mode === 'full') return 'all'
    const isAllowed = (command: Invocation) =>
      (this.ruled.get(command) ?? (this.access.unsandboxed ? this.consult('unsandboxed', command) : undefined))
        ?.action === 'allow'
    const commands = [...this.ruled.keys()]
    const others = commands.filter((command) => !isAllowed(command))
    const unchecked =
      this.objections(false).action !== 'allow' && this.line.unknowns.length + this.line.doubts.length > 0
    if (others.length === commands.length || !others.every((command) => this.goesAlong(command)) || unchecked)
      return 'none'
    const showsFile = (command: Invocation) =>
      likelyName(command.words[0].value) !== 'cd' &&
      inspect(command)?.paths.some((path) => this.files.existing(path).length > 0)
    const isFed = others.length > 0 && this.line.redirects.some(({ kind }) => kind === 'read')
    return isFed || others.some(showsFile) ? 'most' : 'all'
  }

  private confined(findings: (Finding | undefined)[], writable: string[], network: boolean): Outcome {
    const { project, home, outputs } = this.policy
    const { visible, findings: reads } = sandboxReads(this.line, this.files, this.policy)
    return {
      finding: strictest([...findings, ...reads]),
      confinement: {
        project,
        writable,
        visible,
        home,
        outputs,
        network,
        readOnlySession: this.mode === 'read-only',
        localPorts: openLocalPorts(this.policy),
        inspects: writable.length === 0 && this.writesNothing(),
      },
    }
  }

  private consult(tool: string, command: Invocation): Finding | undefined {
    const subject = quote(command)
    const grants = this.policy.grants.filter((grant) => !isCommandGrant(grant) || !stopsShort(grant.pattern, command))
    return consult(
      { ...this.policy, grants },
      { tool, subject, matches: commandMatcher(command), offer: offerFor(tool, command) },
    )
  }

  /** With no sandbox, each command must be allowed. */
  private unconfined(complaint: string): Finding {
    const unruled = [...this.ruled].filter(([, finding]) => !finding).map(([command]) => command)
    const questions = this.withoutFilters(unruled).map((command) =>
      ask(`${quote(command)} ${complaint}.`, offerFor('bash', command)),
    )
    return strictest([...questions, this.objections(false)])
  }

  /** Of the commands that nothing speaks about, those that must ask. Filters such as `tail` may go along with another. */
  private withoutFilters(unruled: Invocation[]): Invocation[] {
    const needed = unruled.filter((command) => !this.goesAlong(command))
    return unruled.length === this.ruled.size && needed.length === 0 ? unruled : needed
  }

  /** Whether it needs no permission beside an allowed command: a filter, or a plain `git status` beside git's own work. */
  private goesAlong(command: Invocation): boolean {
    const isStatus = /^git status( (-[sb]+|--(short|branch|porcelain)))*$/.test(spell(command.words))
    const changesGit = (other: Invocation) => other.words[0].value === 'git' && !inspect(other)
    const isBesideGit = isStatus && this.line.moves?.length === 0 && this.line.commands.some(changesGit)
    return (isBesideGit || !!inspect(command)?.selfContained) && this.isSafeInspection(command)
  }

  /** Unlike `onlyInspects`, this lets nothing run unasked, so a good guess will do. */
  private writesNothing(): boolean {
    const { redirects, unknowns } = this.line
    return (
      unknowns.length === 0 && !redirects.some(({ kind }) => kind === 'edit') && [...this.ruled.keys()].every(inspect)
    )
  }

  private onlyInspects(): boolean {
    const passes = ([command]: [Invocation, unknown]) => this.isSafeInspection(command)
    const writes = this.line.redirects.some(({ kind }) => kind === 'edit')
    return !writes && [...this.ruled].every(passes) && this.objections(false).action === 'allow'
  }

  /** Whether it is an inspection command that shows nothing which `read` would ask about. */
  private isSafeInspection(command: Invocation): boolean {
    const inspection = inspect(command)
    if (!inspection || command.words.some(({ dynamic }) => dynamic) || this.namesGuardedFile(command)) return false
    if (inspection.searches && worstCase(this.policy.sets, 'read')) return false
    // `cd` alone leads to the user's home without naming it.
    return this.files.follows('.') && this.files.argument('.').action === 'allow'
  }

  private namedFiles(command: Invocation): Finding[] {
    return inspect(command)?.paths.map((path) => this.files.argument(path)) ?? []
  }

  private namesGuardedFile(command: Invocation): boolean {
    return this.namedFiles(command).some(({ action }) => action !== 'allow')
  }

  private sweepingCommands(): Finding[] {
    return [...this.ruled]
      .filter(([{ words }, finding]) => !finding && likelyName(words[0].value) === 'git' && sweepsWork(words.slice(1)))
      .map(([command]) => ask(`${quote(command)} can sweep away uncommitted work.`, offerFor('bash', command)))
  }

  private leavingSandbox(): Finding[] {
    const why = 'It asks to run outside the sandbox.'
    if (this.ruled.size === 0) return [ask(why)]
    const commands = [...this.ruled.keys()]
    const findings = commands.map((command) => this.consult('unsandboxed', command))
    const asking = this.withoutFilters(commands.filter((_, index) => !findings[index]))
    return [
      ...findings.filter((finding) => finding !== undefined),
      ...asking.map((command) => ask(why, offerFor('unsandboxed', command))),
    ]
  }

  private network(): Finding {
    const refusal = this.leavingSandbox().find(({ action }) => action === 'deny')
    return refusal ?? ask('It asks for network access for this one command, and still cannot change the project.')
  }

  /** All that holds the line up, other than commands that nothing speaks about. `contained`: it is sandboxed, or in `full`. */
  private objections(contained: boolean): Finding {
    const { policy, line } = this
    const blanket = evaluate(policy.sets, 'bash', catchAll)?.action === 'allow'
    const lenient = contained || blanket
    const redirects = line.redirects.flatMap(({ kind, target }) =>
      target.dynamic ? [] : this.files.redirect(kind, target.value, lenient),
    )
    // A rule about a place binds a command that plainly reads it. One that shuts off the `read` tool does not.
    const deniedFiles = [...this.ruled.keys()]
      .flatMap((command) => this.namedFiles(command))
      .filter(
        ({ action, rule }) => action === 'deny' && rule && (rule.pattern !== '*' || rule.name === 'external_directory'),
      )
    return strictest([
      ...this.ruled.values(),
      ...line.commands.filter(({ transparent }) => transparent).map((command) => this.wrapperRule(command)),
      this.wholeLineRule(),
      ...deniedFiles,
      ...redirects,
      ...this.uncertainties(lenient),
      ...line.commands.map((command) => this.possibleRule(command)),
    ])
  }

  /** A rule that names the wrapper. Catch-alls are left to what it runs. */
  private wrapperRule(command: Invocation): Finding | undefined {
    const finding = this.consult('bash', command)
    return finding?.rule?.pattern === '*' ? undefined : finding
  }

  /** Patterns such as `curl * | sh` span commands, and a line with no command still answers to catch-alls. */
  private wholeLineRule(): Finding | undefined {
    const text = this.access.command.trim()
    const matches: Matcher = (pattern) =>
      pattern === '*' ? this.ruled.size === 0 : /[|&;<>]/.test(pattern) && wildcard(pattern, text)
    return consult(this.policy, { tool: 'bash', subject: 'This line', matches, offer: [] })
  }

  /** A rule that the command's dynamic words may yet run into. */
  private possibleRule(command: Invocation): Finding | undefined {
    if (!command.words.some(({ dynamic }) => dynamic)) return undefined
    const certain = commandMatcher(command)
    for (const worst of ['deny', 'ask']) {
      const rule = evaluate(this.policy.sets, 'bash', (pattern, action) =>
        certain(pattern, action) ? true : action === worst && mightMatch(command, pattern),
      )
      if (rule?.action !== worst || certain(rule.pattern, rule.action)) continue
      return ask(`${quote(command)} is completed as the line runs, and may fall under ${describeRule(rule)}.`)
    }
    return undefined
  }

  /** What cannot be judged asks, unless it would be allowed whatever it turned out to be. */
  private uncertainties(lenient: boolean): Finding[] {
    const { line, policy } = this
    const free = (tool: string) => lenient && !worstCase(policy.sets, tool)
    const reasons = [
      ...(this.mode === 'full' && free('bash') ? [] : line.unknowns),
      ...(free('bash') ? [] : line.doubts),
      ...line.redirects
        .filter(({ target }) => target.dynamic || !this.files.follows(target.value))
        .filter(({ kind }) => !free(kind === 'edit' ? 'write' : 'read') || !free('external_directory'))
        .map(({ target }) => `where ${target.value} leads is not known beforehand`),
    ]
    return reasons.map((reason) => ask(`The line cannot be checked: ${oneLine(reason, 200)}.`))
  }
}
