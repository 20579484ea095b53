import { ArrowDown, ArrowUp, X } from 'lucide-react'
import { useId, useState } from 'react'
import type { Action, RuleSet } from '../../protocol/permissions'
import { Button, IconButton } from '../ui/button'
import { ErrorText } from '../ui/page'
import { EmptyRow, Group } from '../ui/rows'
import { Select } from '../ui/select'
import { showFailure } from '../ui/toast'
import { useAction } from '../ui/use-action'
import { listRules, type Rule, type RuleEdit, removeRule, setRule, swapRules } from './rule-edits'
import { saveSetting } from './save'

const COMMON_TOOLS = ['bash', 'read', 'edit', 'fetch', 'subagent', 'external_directory', '*']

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

function RuleRow({ rules, rule, above, below }: { rules: RuleSet; rule: Rule; above?: Rule; below?: Rule }) {
  const name = `${rule.tool} ${rule.pattern ?? '*'}`
  const edit = (change: RuleEdit) => apply(change).catch(showFailure)
  const swapWith = (other?: Rule) => ({ disabled: !other, onClick: () => other && edit(swapRules(rules, rule, other)) })
  return (
    <li className="flex items-center gap-2 px-4 py-2">
      <code className="wrap-anywhere w-1/4 shrink-0 font-semibold text-sm">{rule.tool}</code>
      <code className="wrap-anywhere min-w-0 flex-1 text-sm">{rule.pattern ?? '*'}</code>
      <ActionSelect
        label={`Action for ${name}`}
        value={rule.action}
        onChange={(action) => edit(setRule(rules, { ...rule, action }))}
      />
      <div className="flex">
        <IconButton icon={ArrowUp} label={`Move ${name} up`} {...swapWith(above)} />
        <IconButton icon={ArrowDown} label={`Move ${name} down`} {...swapWith(below)} />
        <IconButton icon={X} label={`Remove ${name}`} onClick={() => edit(removeRule(rules, rule))} />
      </div>
    </li>
  )
}

function NewRule({ rules }: { rules: RuleSet }) {
  const [tool, setTool] = useState('')
  const [pattern, setPattern] = useState('')
  const [action, setAction] = useState<Action>('ask')
  const tools = useId()
  const add = useAction(async () => {
    await apply(setRule(rules, { tool: tool.trim(), pattern: pattern.trim() || null, action }))
    setTool('')
    setPattern('')
  })
  return (
    <form aria-label="New rule" onSubmit={add.run} className="flex flex-col gap-2 px-4 py-3">
      <div className="flex items-center gap-2">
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
          className="field flex-1"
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
  return (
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
            />
          ))}
        </ol>
      )}
      <NewRule rules={rules} />
    </Group>
  )
}
