import { createInterface } from 'node:readline/promises'
import { setTimeout } from 'node:timers/promises'
import { type Budget, limitFigures } from '../protocol/budget'
import { accessSubject, formatGrants, formatUsd } from '../protocol/format'
import {
  type Answer,
  type Approval,
  askerNames,
  type BudgetPause,
  type Question,
  type Request,
  type WorkflowApproval,
} from '../protocol/requests'
import { oneLine, plural, showInvisible } from '../protocol/text'
import { parseAmount } from './input'
import { indent, note } from './output'

type Reply = Answer | { kind: 'budget'; limit: { usd: number } | { tokens: number } } | { kind: 'leave' }

interface Dialog {
  text: string
  prompt: string
  /** A string says what is wrong with the line, and the prompt is repeated. */
  read(line: string): Reply | string
}

/** Long enough to read and drop what was typed before the request showed, which must not answer it. */
const TYPE_AHEAD_MS = 30

/** Asks on the terminal. Replies `unattended` if the input ends or the signal aborts. */
export async function askPerson(request: Request, budget: Budget, signal: AbortSignal): Promise<Reply> {
  const dialog = dialogFor(request, budget)
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt: '', signal })
  const closed = new Promise<null>((resolve) => terminal.once('close', () => resolve(null)))
  terminal.on('SIGINT', () => process.kill(process.pid, 'SIGINT'))
  try {
    if ((await Promise.race([closed, setTimeout(TYPE_AHEAD_MS)])) === null) return { kind: 'unattended' }
    terminal.write(null, { ctrl: true, name: 'u' })
    note(`\n${dialog.text}`)
    for (;;) {
      const line = await Promise.race([closed, terminal.question(dialog.prompt).catch(() => null)])
      if (line === null) return { kind: 'unattended' }
      const reply = dialog.read(line.trim())
      if (typeof reply !== 'string') return reply
      note(reply)
    }
  } finally {
    terminal.close()
    note('')
  }
}

function dialogFor(request: Request, budget: Budget): Dialog {
  const { ask } = request
  const label = askerNames(request)
  if (ask.kind === 'budget') return budgetDialog(ask, budget)
  if (ask.kind === 'workflow') return workflowDialog(ask, oneLine(label, 80))
  return ask.kind === 'question' ? questionDialog(ask, oneLine(label, 80)) : approvalDialog(ask, oneLine(label, 200))
}

function questionDialog({ question, options }: Question, label: string): Dialog {
  const choices = options.map((option, index) => `  ${index + 1}. ${oneLine(option, 300)}`)
  return {
    text: [`Question from ${label}`, indent(question), ...choices].join('\n'),
    prompt: 'Answer: ',
    read(line) {
      // Where the options are numbers themselves, the one that was typed is meant.
      const picked = /^\d+$/.test(line) && !options.includes(line) ? options[Number(line) - 1] : undefined
      if (!line) return options.length > 0 ? "Type an option's number, or your own answer." : 'Type an answer.'
      return { kind: 'text', text: picked || line }
    },
  }
}

function approvalDialog({ access, apply, cwd, why, diff, grants }: Approval, label: string): Dialog {
  const patterns = formatGrants(grants)
  const choices: Record<string, Answer> = { y: { kind: 'allow' } }
  const lines = [
    `${access.tool} in ${cwd}`,
    why,
    '',
    indent(apply ? `Apply the work of ${apply.id} [${apply.label}]` : accessSubject(access)),
  ]
  if (diff) lines.push('', indent(diff.trimEnd()))
  lines.push('', 'y  allow once')
  if (grants.length > 0) {
    choices.c = { kind: 'allow', remember: 'conversation' }
    choices.a = { kind: 'allow', remember: 'always' }
    lines.push(`c  allow for this conversation: ${patterns}`, `a  always in this project: ${patterns}`)
  }
  lines.push('n  deny; add a note as in "n use the test database"')
  const keys = [...Object.keys(choices), 'n']
  return {
    text: `Approval from ${label}\n${indent(showInvisible(lines.join('\n')))}`,
    prompt: `Allow? [${keys.join('/')}] `,
    read(line) {
      const key = /^(?:[yca]|yes|conversation|always)$/i.test(line) ? line.charAt(0).toLowerCase() : ''
      return denial(line) ?? choices[key] ?? `Type one of ${keys.join(', ')}.`
    },
  }
}

function workflowDialog({ name, steps, existing, forkOf }: WorkflowApproval, label: string): Dialog {
  const choices = forkOf ? `Fork ${forkOf} in` : existing.length ? 'Add steps to' : 'Start'
  const described = steps.map(({ id, task, run, ...rest }) => {
    const fields = Object.entries(rest).map(([field, value]) => `${field}: ${JSON.stringify(value)}`)
    return `${[id, ...fields].join(' · ')}\n${indent(run ? `$ ${run}` : task)}`
  })
  return {
    text: `Approval from ${label}\n${indent(showInvisible([`${choices} the workflow "${name}"`, '', ...described].join('\n')))}`,
    prompt: 'Allow? [y/n] ',
    read: (line) =>
      denial(line) ?? (/^y(es)?$/i.test(line) ? { kind: 'allow' } : 'Type y, or n with a note if you like.'),
  }
}

function denial(line: string): Answer | undefined {
  const match = /^(?:n|no|deny)(?:[\s,:]+(.*))?$/i.exec(line)
  return match ? { kind: 'deny', note: match[1] || undefined } : undefined
}

function budgetDialog({ exceeded }: BudgetPause, budget: Budget): Dialog {
  const inDollars = exceeded === 'usd'
  const format = inDollars ? formatUsd : (count: number) => plural(count, 'token')
  const { spent, usedOfLimit, suggested } = limitFigures(budget, exceeded)
  return {
    text: `Budget reached: ${usedOfLimit} spent. The work is paused.`,
    prompt: `New total in ${inDollars ? 'dollars' : 'tokens'}, such as ${suggested} (0 is unlimited; Enter leaves it paused): `,
    read(line) {
      if (!line) return { kind: 'leave' }
      const amount = parseAmount(line)
      if (amount === undefined || (amount !== 0 && amount <= spent)) return `Type an amount above ${format(spent)}.`
      return { kind: 'budget', limit: inDollars ? { usd: amount } : { tokens: Math.ceil(amount) } }
    },
  }
}
