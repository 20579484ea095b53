import { type ReactNode, useEffect, useEffectEvent, useId, useState } from 'react'
import { z } from 'zod'
import { messageOf } from '../../../protocol/errors'
import { formatModel } from '../../../protocol/format'
import { TOUR } from '../../../protocol/models'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { Select, Switch } from '../../ui/inputs'
import { Row } from '../../ui/rows'
import { type SettingPath, type SettingValue, saveSetting } from './save'

export interface SettingProps<Value> {
  path: SettingPath
  title: string
  description?: ReactNode
  value: Value
}

/** What every kind of row shares: saving, the error, and the ids that tie label and description to the control. */
function useSetting({ path, title, description }: SettingProps<unknown>) {
  const id = useId()
  const [error, setError] = useState<string>()
  return {
    row: { title, description, error, controlId: id },
    control: { id, 'aria-describedby': `${id}-about`, 'aria-invalid': Boolean(error) },
    setError,
    save: (value?: SettingValue) =>
      saveSetting(path, value).then(
        () => setError(undefined),
        (failure) => setError(messageOf(failure)),
      ),
  }
}

/** Calls `commit` on Enter, and on leaving the field or the page. Never sooner: the 0 on the way to 0.5 means no limit. */
function useTyping(saved: string, commit: (text: string) => void) {
  const [field, setField] = useState({ saved, text: saved, unsent: false })
  // A change from elsewhere, such as an edit of the file, shows unless the person is in the middle of typing.
  if (field.saved !== saved) setField({ ...field, saved, text: field.unsent ? field.text : saved })

  function flush() {
    if (!field.unsent) return
    setField({ ...field, unsent: false })
    commit(field.text)
  }
  const flushLatest = useEffectEvent(flush)
  useEffect(() => () => flushLatest(), [])

  return {
    value: field.text,
    onChange: (event: { target: { value: string } }) => setField({ saved, text: event.target.value, unsent: true }),
    onBlur: flush,
    onKeyDown: (event: { key: string }) => event.key === 'Enter' && flush(),
  }
}

/** `problemWith` says what is wrong with a number, if anything is. */
export function NumberRow(
  props: SettingProps<number> & { whole: boolean; unit?: string; problemWith(value: number): string | undefined },
) {
  const { row, control, save, setError } = useSetting(props)
  const typing = useTyping(String(props.value), (text) => {
    const value = text === '' ? Number.NaN : Number(text)
    const problem = props.problemWith(value)
    if (problem) setError(`${problem} It stays at ${props.value.toLocaleString('en-US')}.`)
    else void save(value)
  })
  return (
    <Row {...row}>
      <span className="text-muted">{props.unit}</span>
      <input
        type="number"
        min={0}
        step={props.whole ? 1 : 'any'}
        className="field field-sizing-content min-w-[76px] max-w-36 text-right tabular-nums [&::-webkit-inner-spin-button]:appearance-none"
        {...control}
        {...typing}
      />
    </Row>
  )
}

/** A list, typed with commas between them. */
function ListRow(props: SettingProps<string[]> & { placeholder: string }) {
  const { row, control, save } = useSetting(props)
  const typing = useTyping(props.value.join(', '), (text) => save(splitList(text)))
  return (
    <Row {...row}>
      <input placeholder={props.placeholder} className="field w-44" {...control} {...typing} />
    </Row>
  )
}

/** Empty text removes the key. */
function TextRow(props: SettingProps<string | null>) {
  const { row, control, save } = useSetting(props)
  const typing = useTyping(props.value ?? '', (text) => save(text.trim() ? text : undefined))
  return (
    <Row {...row}>
      <input placeholder="None" className="field w-44" {...control} {...typing} />
    </Row>
  )
}

export function splitList(text: string): string[] {
  return text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean)
}

/** `children` are the options. The one with an empty value removes the key, so that the default applies. */
export function SelectRow({ children, ...props }: SettingProps<string | null | undefined> & { children: ReactNode }) {
  const { row, control, save } = useSetting(props)
  return (
    <Row {...row}>
      <Select
        value={props.value ?? ''}
        onChange={(event) => save(event.target.value || undefined)}
        className="w-44"
        {...control}
      >
        {children}
      </Select>
    </Row>
  )
}

function SwitchRow(props: SettingProps<boolean>) {
  const { row, control, save } = useSetting(props)
  return (
    <Row {...row}>
      <Switch checked={props.value} onCheckedChange={(checked) => save(checked)} {...control} />
    </Row>
  )
}

/** Picks one of the models that can be used now. `none` names what applies when none is picked. */
export function ModelRow({ none, ...row }: SettingProps<string | null> & { none: string }) {
  const { data } = useQuery('models', {}, whenSetupChanges)
  const models = data?.models.filter(({ ref }) => ref !== TOUR) ?? []
  const nameOf = (provider: string) => data?.providers.find(({ id }) => id === provider)?.name ?? provider
  // The file may hold a fragment, a thinking level or a model that the catalogue lacks.
  const asWritten = !models.some(({ ref }) => ref === row.value) && row.value
  return (
    <SelectRow {...row}>
      <option value="">{none}</option>
      {asWritten && <option value={asWritten}>{formatModel(asWritten)}</option>}
      {[...Map.groupBy(models, ({ provider }) => provider)].map(([provider, offered]) => (
        <optgroup key={provider} label={nameOf(provider)}>
          {offered.map(({ ref, name }) => (
            <option key={ref} value={ref}>
              {name}
            </option>
          ))}
        </optgroup>
      ))}
    </SelectRow>
  )
}

export function choiceLabel(choice: string): string {
  return choice === 'xhigh' ? 'Extra high' : choice.charAt(0).toUpperCase() + choice.slice(1)
}

function innermost(schema: z.core.$ZodType): z.core.$ZodType {
  return schema instanceof z.ZodDefault || schema instanceof z.ZodNullable ? innermost(schema.unwrap()) : schema
}

/** The row for one setting, with its words, its control and its checks all taken from the schema. */
export function SchemaRow({ path, schema, value }: { path: string[]; schema: z.ZodType; value: unknown }) {
  const key = path.at(-1) ?? ''
  const { title = key, description } = schema.meta() ?? {}
  const row = { path, title, description }
  const type = innermost(schema)

  if (typeof value === 'boolean') return <SwitchRow {...row} value={value} />
  if (Array.isArray(value)) return <ListRow {...row} value={value} placeholder={key === 'models' ? 'Any' : 'None'} />
  if (typeof value === 'number') {
    const whole = !schema.safeParse(1.5).success
    const wanted = `Enter a ${whole ? 'whole ' : ''}number${schema.safeParse(0).success ? ', 0 or more' : ' above 0'}.`
    const problemWith = (typed: number) => {
      const issue = schema.safeParse(typed).error?.issues[0]
      return issue && (issue.code === 'too_big' ? `The most is ${issue.maximum.toLocaleString('en-US')}.` : wanted)
    }
    const unit = key.endsWith('Usd') ? '$' : undefined
    return <NumberRow {...row} value={value} whole={whole} unit={unit} problemWith={problemWith} />
  }

  const chosen = typeof value === 'string' ? value : null
  if (key === 'model') return <ModelRow {...row} value={chosen} none="Same as the caller" />
  if (!(type instanceof z.ZodEnum)) return <TextRow {...row} value={chosen} />
  return (
    <SelectRow {...row} value={chosen}>
      {schema.safeParse(null).success && <option value="">Same as the caller</option>}
      {type.options.map(String).map((choice) => (
        <option key={choice} value={choice}>
          {choiceLabel(choice)}
        </option>
      ))}
    </SelectRow>
  )
}
