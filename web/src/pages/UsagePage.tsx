import { useState } from "preact/hooks";
import { withQuery } from "../api/client";
import type { Api } from "../api/types";
import { UsageWindows } from "../pauses/UsageWindows";
import { Today } from "../spending/Today";
import { about, hostTitle } from "../state/hub";
import { Empty, Page, Problem } from "../ui/basics";
import { Select } from "../ui/fields";
import { Fold } from "../ui/Fold";
import { dollars, groupBy, short } from "../ui/format";
import { useLoaded } from "../ui/hooks";

type Row = Api["DailyUsage"];
const SERIES = 4;

const sum = (rows: Row[], of: (row: Row) => number) => rows.reduce((total, row) => total + of(row), 0);
const tokensOf = (row: Row) => row.input_tokens + row.output_tokens;
const costOf = (row: Row) => row.cost ?? 0;
const dayName = (day: string) =>
  new Date(`${day}T12:00`).toLocaleDateString(undefined, { month: "short", day: "numeric" });
const seriesOf = (host: string) =>
  `series-${Math.max(0, about.value?.hosts.findIndex((known) => known.name === host) ?? 0) % SERIES}`;

function priceOf(rows: Row[]): string {
  if (rows.every((row) => row.cost === null)) return "No price given";
  const unpriced = sum(rows, (row) => row.unpriced_tokens);
  return dollars(sum(rows, costOf)) + (unpriced ? `, and ${short(unpriced)} tokens with no price` : "");
}

export function UsagePage() {
  const [days, setDays] = useState("30");
  const [measure, setMeasure] = useState("tokens");
  const path = withQuery("usage", { days, utc_offset: -new Date().getTimezoneOffset() });
  const { data, problem } = useLoaded<Api["UsageReport"]>(path);
  const rows = data?.usage ?? [];
  const byHost = groupBy(rows, (row) => row.host);
  const unpriced = byHost.filter(([, own]) => own.some((row) => row.unpriced_tokens)).map(([host]) => hostTitle(host));
  return (
    <Page title="Usage" lead="What sessions in bridge have used. Prices are the hosts' own estimates, not your bill.">
      <Today />
      <UsageWindows />
      <div class="row">
        <h2 class="grow">By day</h2>
        <Select
          label="Period"
          value={days}
          onChange={setDays}
          options={["7", "30", "90"].map((n) => [n, `${n} days`])}
        />
        <Select
          label="Measure"
          value={measure}
          onChange={setMeasure}
          options={Object.entries({ tokens: "Tokens", cost: "Cost" })}
        />
      </div>
      <Problem text={problem} />
      {data && !rows.length && (
        <Empty>Nothing was used in this period. Each turn's tokens and cost show here, by day and host.</Empty>
      )}
      {data && rows.length > 0 && (
        <>
          <div class="tiles">
            {byHost.map(([host, own]) => (
              <div key={host} class="box">
                <p>
                  <span class={`swatch ${seriesOf(host)}`} /> {hostTitle(host)}
                </p>
                <p class="big">{short(sum(own, tokensOf))} tokens</p>
                <p class="muted">{priceOf(own)}</p>
              </div>
            ))}
          </div>
          <div class="box stack tight">
            <Chart
              report={data}
              of={measure === "cost" ? costOf : tokensOf}
              format={measure === "cost" ? dollars : short}
            />
            {unpriced.length > 0 && (
              <p class="muted small">
                {unpriced.join(" and ")} gave no price for some or all of this, so the cost leaves that out.
              </p>
            )}
          </div>
          <Fold summary="As a table">
            <Table rows={rows} />
          </Fold>
        </>
      )}
    </Page>
  );
}

function Chart(props: { report: Api["UsageReport"]; of: (row: Row) => number; format: (value: number) => string }) {
  const { report, of, format } = props;
  const byDay = new Map(groupBy(report.usage, (row) => row.day));
  const highest = Math.max(...[...byDay.values()].map((rows) => sum(rows, of)));
  const magnitude = 10 ** Math.floor(Math.log10(highest || 1));
  const top = Math.ceil((highest || 1) / magnitude) * magnitude;
  const labelled = [0, report.days.length >> 1, report.days.length - 1].map((index) => report.days[index] ?? "");
  return (
    <div class="chart" role="img" aria-label="Usage by day and host. The table below has the figures.">
      <div class="scale">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{format(value)}</span>
        ))}
      </div>
      <div class="bars">
        {report.days.map((day) => (
          <div key={day} class="bar">
            {byDay.get(day)?.map((row) => (
              <div
                key={row.host}
                class={seriesOf(row.host)}
                style={{ height: `${(100 * of(row)) / top}%` }}
                title={`${dayName(day)}, ${hostTitle(row.host)}: ${format(of(row))}`}
              />
            ))}
          </div>
        ))}
      </div>
      <div class="days">
        {labelled.map((day) => (
          <span key={day}>{dayName(day)}</span>
        ))}
      </div>
    </div>
  );
}

const Table = ({ rows }: { rows: Row[] }) => (
  <table>
    <thead>
      <tr>
        {["Day", "Host", "In", "Out", "Cost"].map((heading) => (
          <th key={heading}>{heading}</th>
        ))}
      </tr>
    </thead>
    <tbody>
      {rows.toReversed().map((row) => (
        <tr key={row.day + row.host}>
          <td>{dayName(row.day)}</td>
          <td>{hostTitle(row.host)}</td>
          <td>{short(row.input_tokens)}</td>
          <td>{short(row.output_tokens)}</td>
          <td>{priceOf([row])}</td>
        </tr>
      ))}
    </tbody>
  </table>
);
