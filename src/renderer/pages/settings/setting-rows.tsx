import { type ReactNode, useEffect, useEffectEvent, useId, useState } from 'react'
import { messageOf } from '../../../protocol/errors'
import { Row } from '../../ui/rows'
import { Select } from '../../ui/select'
import { Switch } from '../../ui/switch'
import { type SettingPath, type SettingValue, saveSetting } from './save'

export interface SettingProps<Value> {
  path: SettingPath
  title: string
  description?: ReactNode
  value: Value
}

/** Long enough that the 1 on the way to 100 does not become a limit for running work. */
const TYPING_PAUSE_MS = 700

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

/** Calls `commit` with what was typed once typing pauses, and at once on Enter, on leaving the field or the page. */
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
  useEffect(() => {
    if (!field.unsent) return
    const timer = setTimeout(flushLatest, TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [field])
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
export function ListRow(props: SettingProps<string[]> & { placeholder: string }) {
  const { row, control, save } = useSetting(props)
  const typing = useTyping(props.value.join(', '), (text) => save(splitList(text)))
  return (
    <Row {...row}>
      <input placeholder={props.placeholder} className="field w-44" {...control} {...typing} />
    </Row>
  )
}

/** Empty text removes the key. */
export function TextRow(props: SettingProps<string | null>) {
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

export function SwitchRow(props: SettingProps<boolean>) {
  const { row, control, save } = useSetting(props)
  return (
    <Row {...row}>
      <Switch checked={props.value} onCheckedChange={(checked) => save(checked)} {...control} />
    </Row>
  )
}
