//! Makes this machine as short of address space, or of device memory, as the job's was.

use firstfault_report::{Fingerprint, Mechanism, Operation, Verdict, size};

use crate::{
    Error, Launcher,
    budget::{self, BudgetArgs, WINDOWS_BUDGET, parse_card},
    launcher::Watched,
    machine::Machine,
    pressure,
};

/// nvidia-smi and the driver differ by less than this share about one card's memory.
const SAME_CARD: f64 = 0.03;
/// Other processes that hold more than this share of the card are worth a warning.
const BUSY: f64 = 0.1;

/// The options that override the row's conditions.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Conditions [default: those of the log's verdict]")]
pub(crate) struct ConditionArgs {
    #[command(flatten)]
    budget: BudgetArgs,
    /// Leave only this much device memory free: a card's name, such as l4, or a size
    #[arg(long, value_name = "CARD", value_parser = parse_card)]
    memory: Option<u64>,
    /// Take neither a budget nor a card's memory from the log
    #[arg(long)]
    as_is: bool,
}

#[derive(Default)]
pub(crate) struct Conditions {
    pub(super) budget: Option<u64>,
    /// What the ballast leaves free.
    pub(super) memory: Option<u64>,
    pub(super) notes: Vec<String>,
    ballast: Option<Watched>,
}

impl Conditions {
    pub(crate) fn impose(
        args: &ConditionArgs,
        verdict: Option<&Verdict>,
        launcher: &Launcher,
    ) -> Result<Self, Error> {
        let verdict = verdict.filter(|_| !args.as_is);
        let needs_gpu = args.budget.is_scaled() || args.memory.is_some();
        let machine = match (verdict.is_some() || needs_gpu).then(|| Machine::identify(launcher)) {
            Some(Err(why)) if needs_gpu => return Err(Error::Unavailable(why)),
            machine => machine.and_then(Result::ok),
        };
        let mut conditions = Self { budget: args.budget.resolve(machine.as_ref())?, ..Default::default() };
        if let Some(verdict) = verdict.filter(|_| !args.budget.is_stated() && !cfg!(windows)) {
            conditions.take_budget(verdict, machine.as_ref());
        }
        conditions.notes.extend(machine.as_ref().and_then(tenants));
        // Where addresses ran out, the scaled budget already stands for the card.
        let card =
            verdict.filter(|it| it.mechanism != Mechanism::AddressSpace).and_then(|it| it.fingerprint.total);
        if let Some((card, machine)) = args.memory.or(card).zip(machine) {
            conditions.take_memory(card, &machine, launcher);
        }
        Ok(conditions)
    }

    fn take_budget(&mut self, verdict: &Verdict, machine: Option<&Machine>) {
        let Fingerprint { call, total, address_space_limit, .. } = verdict.fingerprint;
        let is_of_addresses = verdict.mechanism == Mechanism::AddressSpace
            || verdict.mechanism == Mechanism::Undetermined
                && matches!(call, Some(Operation::CreatePool | Operation::DefaultPool));
        let Some(budget) = address_space_limit.or(is_of_addresses.then_some(WINDOWS_BUDGET)) else { return };
        let other_card = total
            .zip(machine)
            .filter(|&(total, machine)| is_of_addresses && total > 0 && !is_same_card(total, machine));
        let scaled = other_card.map_or(budget, |(total, machine)| budget::scale(budget, total, machine));
        let source = match address_space_limit {
            Some(_) => "the log's limit",
            None => "the 40 bits of Windows, since the log gives no limit (--budget does)",
        };
        let scaling =
            if other_card.is_some() { ", scaled so that as many pools fit on this card" } else { "" };
        self.notes.push(format!("The address space was limited to {}: {source}{scaling}.", size(scaled)));
        self.budget = Some(scaled);
    }

    fn take_memory(&mut self, card: u64, machine: &Machine, launcher: &Launcher) {
        if is_same_card(card, machine) {
            return;
        }
        let (theirs, ours) = (size(card), size(machine.total));
        let ballast = match machine.forbids_filling(true) {
            _ if card > machine.total => Err("it has less".to_owned()),
            Some(why) => Err(format!("there is no ballast, as {why}")),
            None => pressure::tenant(launcher, card).map_err(|stop| stop.to_string()),
        };
        self.notes.push(match &ballast {
            Ok(_) => {
                format!("Ballast left {theirs} of this card's {ours} free, to stand for the job's card.")
            }
            Err(why) => format!("This card has {ours} and the job's had {theirs}, and {why}."),
        });
        self.ballast = ballast.ok().flatten();
        self.memory = self.ballast.as_ref().map(|_| card);
    }
}

fn tenants(machine: &Machine) -> Option<String> {
    let taken = machine.total.saturating_sub(machine.free);
    (taken as f64 > BUSY * machine.total as f64).then(|| {
        format!("Other processes held {} of this GPU at the start, which can sway the answer.", size(taken))
    })
}

fn is_same_card(total: u64, machine: &Machine) -> bool {
    (total.abs_diff(machine.total) as f64) < SAME_CARD * machine.total as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::units::GIB;

    fn budget(mechanism: Mechanism, card: u64, limit: Option<u64>) -> Option<u64> {
        let fingerprint =
            Fingerprint { total: Some(card * GIB), address_space_limit: limit, ..Default::default() };
        let machine = Machine { total: 80 * GIB, address_space: 24 * GIB, ..Default::default() };
        let mut conditions = Conditions::default();
        conditions.take_budget(&Verdict { mechanism, fingerprint, ..Default::default() }, Some(&machine));
        conditions.budget.map(|bytes| bytes / GIB)
    }

    #[test]
    fn a_busy_card_gets_a_note_and_a_context_does_not() {
        let note = |free| tenants(&Machine { total: 80 * GIB, free: free * GIB, ..Default::default() });
        assert!(note(20).unwrap().contains("60 GiB"));
        assert_eq!(note(79), None);
    }

    #[test]
    fn the_budget_is_the_logs_or_else_40_bits_and_holds_as_many_pools_here() {
        assert_eq!(budget(Mechanism::AddressSpace, 79, Some(700 * GIB)), Some(700));
        assert_eq!(budget(Mechanism::AddressSpace, 80, None), Some(1024));
        assert_eq!(budget(Mechanism::AddressSpace, 20, None), Some(4024));
        assert_eq!(budget(Mechanism::DeviceExhausted, 20, None), None);
    }
}
