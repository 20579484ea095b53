import { ArrowDown, ArrowUp, TriangleAlert, X } from 'lucide-react'
import { useId, useState } from 'react'
import {
  type Action,
  listRules,
  type WrittenRule as Rule,
  type RuleSet,
  type WrittenRule,
} from '../../../protocol/permissions'
import { engine } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { useProjectScope } from '../../state/navigation'
import { Button, IconButton } from '../../ui/button'
import { useAction } from '../../ui/forms'
import { Select } from '../../ui/inputs'
import { ErrorText, Warnings } from '../../ui/page'
import { EmptyRow, Group } from '../../ui/rows'
import { showFailure } from '../../ui/toast'
import { saveSetting } from './save'

/** A change to a rule set, as narrow as it can be so that the comments around it survive. No value removes the key. */
export interface RuleEdit {
  path: string[]
  value?: Action | RuleSet
}

function changeAction(rule: Rule, action: Action): RuleEdit {
  return { path: rule.pattern === null ? [rule.tool] : [rule.tool, rule.pattern], value: action }
}

function removeRule(rules: RuleSet, { tool, pattern }: Rule): RuleEdit {
  const others = listRules(rules).some((rule) => rule.tool === tool && rule.pattern !== pattern)
  return { path: others && pattern !== null ? [tool, pattern] : [tool] }
}

function swap<Value>(record: Record<string, Value>, a: string, b: string): Record<string, Value> {
  const entries = Object.entries(record)
  const [first, second] = entries.filter(([key]) => key === a || key === b)
  if (!first || !second) return record
  return Object.fromEntries(entries.map((entry) => (entry === first ? second : entry === second ? first : entry)))
}

/** Swaps two neighbours. The file keeps a tool's rules together, so past another tool's they all move as one. */
function swapRules(rules: RuleSet, a: Rule, b: Rule): RuleEdit {
  const entry = rules[a.tool]
  return a.tool === b.tool && typeof entry === 'object'
    ? { path: [a.tool], value: swap(entry, a.pattern ?? '*', b.pattern ?? '*') }
    : { path: [], value: swap(rules, a.tool, b.tool) }
}

const COMMON_TOOLS = ['bash', 'read', 'edit', 'fetch', 'network', 'subagent', 'machine', 'external_directory', '*']

const apply = ({ path, value }: RuleEdit) => saveSetting(['permission', ...path], value)

function ActionSelect({ label, value, onChange }: { label: string; value: Action; onChange(action: Action): void }) {
  return (
    <Select
      aria-label={label}
      value={value}
      onChange={(event) => onChange(event.target.value as Action)}
      className="w-20"
    >
      <option value="allow">Allow</option>
      <option value="ask">Ask</option>
      <option value="deny">Deny</option>
    </Select>
  )
}

interface RowProps {
  rules: RuleSet
  rule: WrittenRule
  above?: WrittenRule
  below?: WrittenRule
  /** Why it can never decide anything. */
  dead?: string
}

function RuleRow({ rules, rule, above, below, dead }: RowProps) {
  const name = `${rule.tool} ${rule.pattern ?? '*'}`
  const edit = (change: RuleEdit) => apply(change).catch(showFailure)
  const swapWith = (other?: WrittenRule) => ({
    disabled: !other,
    onClick: () => other && edit(swapRules(rules, rule, other)),
  })
  return (
    <li className="flex flex-wrap items-center gap-x-2 gap-y-1 px-4 py-2">
      <code className="wrap-anywhere w-1/4 shrink-0 font-semibold text-sm">{rule.tool}</code>
      <code className="wrap-anywhere min-w-0 flex-1 text-sm">{rule.pattern ?? '*'}</code>
      <ActionSelect
        label={`Action for ${name}`}
        value={rule.action}
        onChange={(action) => edit(changeAction(rule, action))}
      />
      <div className="flex">
        <IconButton icon={ArrowUp} label={`Move ${name} up`} {...swapWith(above)} />
        <IconButton icon={ArrowDown} label={`Move ${name} down`} {...swapWith(below)} />
        <IconButton icon={X} label={`Remove ${name}`} onClick={() => edit(removeRule(rules, rule))} />
      </div>
      {dead && (
        <p className="flex w-full gap-1.5 text-sm text-warn">
          <TriangleAlert size={13} aria-hidden className="mt-[3px] shrink-0" />
          <span className="wrap-anywhere min-w-0">This rule has no effect: {dead}.</span>
        </p>
      )}
    </li>
  )
}

function NewRule() {
  const [tool, setTool] = useState('')
  const [pattern, setPattern] = useState('')
  const [action, setAction] = useState<Action>('ask')
  const tools = useId()
  const add = useAction(async () => {
    await engine.call('addRule', { tool, pattern: pattern.trim() || null, action })
    setTool('')
    setPattern('')
  })
  return (
    <form aria-label="New rule" onSubmit={add.run} className="flex flex-col gap-2 px-4 py-3">
      <div className="flex phone:flex-wrap items-center gap-2">
        <input
          aria-label="Tool"
          placeholder="Tool"
          list={tools}
          value={tool}
          onChange={(event) => setTool(event.target.value)}
          className="field w-1/4 shrink-0"
        />
        <datalist id={tools}>
          {COMMON_TOOLS.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <input
          aria-label="Pattern"
          placeholder="Pattern: git push*"
          value={pattern}
          onChange={(event) => setPattern(event.target.value)}
          className="field flex-1 phone:basis-2/3"
        />
        <ActionSelect label="Action" value={action} onChange={setAction} />
        <Button type="submit" disabled={!tool.trim()} className="w-[72px]">
          Add
        </Button>
      </div>
      <ErrorText>{add.error}</ErrorText>
    </form>
  )
}

export function RulesEditor({ rules }: { rules: RuleSet }) {
  const list = listRules(rules)
  const { project } = useProjectScope()
  const view = useQuery('settings', { project: project ?? undefined }, whenSetupChanges).data
  const deadReason = ({ tool, pattern }: WrittenRule) =>
    view?.deadRules.find((dead) => dead.tool === tool && dead.pattern === pattern)?.reason
  return (
    <>
      <Group title="Rules" note="The last rule that matches wins. A deny holds in every mode and for every subagent.">
        {list.length === 0 ? (
          <EmptyRow>There are no rules, so the mode decides.</EmptyRow>
        ) : (
          <ol className="divide-y">
            {list.map((rule, index) => (
              <RuleRow
                key={`${rule.tool} ${rule.pattern}`}
                rules={rules}
                rule={rule}
                above={list[index - 1]}
                below={list[index + 1]}
                dead={deadReason(rule)}
              />
            ))}
          </ol>
        )}
        <NewRule />
      </Group>
      <Warnings items={view?.ruleWarnings.project ?? []} />
    </>
  )
}
