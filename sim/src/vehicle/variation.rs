//! The keys that draw each episode's vehicle around the one in its file. docs/drawn-vehicles.md specifies them.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::description::{Actuator, ActuatorKind, Vehicle};
use crate::Error;
use crate::config::{Drawn, Keys, within};
use crate::random::{EpisodeKey, Stream, uniform};

const ONE: Drawn = Drawn::Fixed(1.0);
const ZERO: Drawn = Drawn::Fixed(0.0);
/// Of the weight.
const MOST_NET_BUOYANCY: f64 = 0.2;
/// As multiples of a vehicle's own cruise speed. The spaces of observations and start states leave room for these.
const CRUISE_SPEEDS: [f64; 2] = [0.2, 3.0];

#[derive(Serialize, Deserialize)]
pub struct Variation {
    hydrodynamic_spread: f64,
    net_buoyancy: Option<Drawn>,
    thrust_scale: Drawn,
    size_scale: Drawn,
    cruise_speed: Option<Drawn>,
    buoyancy_share: Option<Drawn>,
    stability_scale: Drawn,
    trim_deg: Drawn,
    added_mass_scale: Drawn,
    drag_scale: Drawn,
    linear_drag_speed: Drawn,
    lift_scale: Drawn,
    fin_scale: Drawn,
    fin_limit_deg: Option<Drawn>,
    fin_rate_limit_deg: Option<Drawn>,
    actuator_lag: Option<Drawn>,
    thruster_shift_z: Drawn,
}

/// The end of a key's range at which a vehicle's motion changes fastest.
#[derive(Clone, Copy)]
enum Stiffest {
    Low = 0,
    High = 1,
}

impl Variation {
    pub fn read(keys: &mut Keys, members: &[Vehicle]) -> Result<Self, Error> {
        let mut variation = keys.read(Self {
            hydrodynamic_spread: 0.0,
            net_buoyancy: None,
            thrust_scale: ONE,
            size_scale: ONE,
            cruise_speed: None,
            buoyancy_share: None,
            stability_scale: ONE,
            trim_deg: ZERO,
            added_mass_scale: ONE,
            drag_scale: ONE,
            linear_drag_speed: ZERO,
            lift_scale: ONE,
            fin_scale: ONE,
            fin_limit_deg: None,
            fin_rate_limit_deg: None,
            actuator_lag: None,
            thruster_shift_z: ZERO,
        })?;
        variation.drop_what_cannot_apply(keys, members)?;
        variation.drop_rivals(keys)?;
        variation.check(members)?;
        Ok(variation)
    }

    /// A task's preset may be meant for another kind of vehicle than the user's.
    fn drop_what_cannot_apply(&mut self, keys: &mut Keys, members: &[Vehicle]) -> Result<(), Error> {
        let actuators = &members[0].actuators;
        if !actuators.iter().any(Actuator::is_fin) {
            let why = "applies only to fins, and this vehicle has none";
            keys.switch_off("fin_scale", &mut self.fin_scale, ONE, why)?;
            keys.switch_off("fin_limit_deg", &mut self.fin_limit_deg, None, why)?;
            keys.switch_off("fin_rate_limit_deg", &mut self.fin_rate_limit_deg, None, why)?;
        }
        if !actuators.iter().any(|actuator| matches!(actuator.kind, ActuatorKind::Thruster { .. })) {
            let why = "applies only to thrusters, and this vehicle has none";
            keys.switch_off("thruster_shift_z", &mut self.thruster_shift_z, ZERO, why)?;
        }
        if members.iter().any(|member| member.cruise_speed() == 0.0) {
            let why = "needs a propeller and a drag (Xuu or Xu), and this vehicle lacks one";
            keys.switch_off("cruise_speed", &mut self.cruise_speed, None, why)?;
        }
        let mut derivatives = members.iter().flat_map(|member| &member.derivatives);
        if !derivatives.any(|derivative| derivative.term.velocity_of_lift().is_some()) {
            let why = "applies only to lift, such as Zuw, and this vehicle has none";
            keys.switch_off("lift_scale", &mut self.lift_scale, ONE, why)?;
        }
        Ok(())
    }

    /// Of two keys that set one thing, the user's goes over the preset's.
    fn drop_rivals(&mut self, keys: &mut Keys) -> Result<(), Error> {
        if self.cruise_speed.is_some() && !self.thrust_scale.is(1.0) {
            let why = "and \"cruise_speed\" both set the thrust: make this 1, or that null";
            if keys.is_chosen("cruise_speed") {
                keys.switch_off("thrust_scale", &mut self.thrust_scale, ONE, why)?;
            } else {
                keys.switch_off("cruise_speed", &mut self.cruise_speed, None, why)?;
            }
        }
        if self.buoyancy_share.is_some() && self.net_buoyancy.is_some() {
            let why = "and \"buoyancy_share\" both set the buoyancy: make one of them null";
            if keys.is_chosen("buoyancy_share") {
                keys.switch_off("net_buoyancy", &mut self.net_buoyancy, None, why)?;
            } else {
                keys.switch_off("buoyancy_share", &mut self.buoyancy_share, None, why)?;
            }
        }
        Ok(())
    }

    fn check(&self, members: &[Vehicle]) -> Result<(), Error> {
        within("hydrodynamic_spread", self.hydrodynamic_spread, 0.0..=0.6)?;
        let least = |of: fn(&Vehicle) -> f64| members.iter().map(of).fold(f64::MAX, f64::min);
        let least_weight = least(|member| member.body.weight) * self.size_scale.interval()[0].powi(3);
        let own_speed = least(Vehicle::cruise_speed);
        let either_way = |most: f64| -most..=most;
        let ranges = [
            ("thrust_scale", Some(self.thrust_scale), 0.1..=10.0),
            ("size_scale", Some(self.size_scale), 0.2..=5.0),
            ("net_buoyancy", self.net_buoyancy, either_way(MOST_NET_BUOYANCY * least_weight)),
            ("buoyancy_share", self.buoyancy_share, either_way(MOST_NET_BUOYANCY)),
            ("cruise_speed", self.cruise_speed, CRUISE_SPEEDS[0] * own_speed..=CRUISE_SPEEDS[1] * own_speed),
            ("stability_scale", Some(self.stability_scale), 0.05..=20.0),
            ("trim_deg", Some(self.trim_deg), either_way(45.0)),
            ("added_mass_scale", Some(self.added_mass_scale), 0.1..=20.0),
            ("drag_scale", Some(self.drag_scale), 0.05..=20.0),
            ("linear_drag_speed", Some(self.linear_drag_speed), 0.0..=2.0),
            ("lift_scale", Some(self.lift_scale), 0.1..=10.0),
            ("fin_scale", Some(self.fin_scale), 0.1..=10.0),
            ("fin_limit_deg", self.fin_limit_deg, 1.0..=90.0),
            ("fin_rate_limit_deg", self.fin_rate_limit_deg, 0.001..=1e6),
            ("actuator_lag", self.actuator_lag, 0.001..=100.0),
            ("thruster_shift_z", Some(self.thruster_shift_z), either_way(least(|member| member.body.height) / 2.0)),
        ];
        ranges.into_iter().try_for_each(|(key, drawn, range)| drawn.map_or(Ok(()), |drawn| drawn.check(key, range)))
    }

    /// Whether every episode gets the same vehicle. Each key that draws one is a pair of unequal numbers.
    pub fn is_fixed(&self) -> bool {
        let is_drawn = |value: &serde_json::Value| value.as_array().is_some_and(|ends| ends[0] != ends[1]);
        self.hydrodynamic_spread == 0.0 && !crate::config::table(self).values().any(is_drawn)
    }

    /// Whether it moves a vehicle's hydrodynamic forces so far apart that they could feed its motion.
    pub fn may_feed_motion(&self, own: &Vehicle) -> bool {
        let factors = [self.added_mass_scale, self.drag_scale, self.lift_scale, self.fin_scale];
        let is_redesigned = self.fin_limit_deg.is_some() || factors.iter().any(|factor| !factor.is(1.0));
        is_redesigned && own.actuators.iter().any(Actuator::is_fin)
    }

    pub fn draw(&self, own: &Vehicle, key: EpisodeKey) -> Vehicle {
        let mut vehicle = own.clone();
        let rng = &mut key.rng(Stream::Vehicle);
        // It is drawn even if it is off, so that switching it on shifts no other draw.
        let net_buoyancy = self.net_buoyancy.unwrap_or(ZERO).draw(rng);
        vehicle.scale_thrust(self.thrust_scale.draw(rng));
        let spread = self.hydrodynamic_spread;
        vehicle.scale_hydrodynamics(|| uniform(rng, [1.0 - spread, 1.0 + spread]));

        let rng = &mut key.rng(Stream::Design);
        self.redesign(&mut vehicle, |_| rng.random());
        if self.net_buoyancy.is_some() {
            vehicle.body.buoyancy = vehicle.body.weight + net_buoyancy;
        }
        vehicle
    }

    /// The vehicle in the middle of each range of its design, at its most thrust.
    pub fn typical(&self, own: &Vehicle) -> Vehicle {
        self.at_most_thrust(own, |_| 0.5)
    }

    /// The vehicle whose design makes its motion change fastest, at its most thrust.
    pub fn stiffest(&self, own: &Vehicle) -> Vehicle {
        self.at_most_thrust(own, |end| f64::from(end as u8))
    }

    fn at_most_thrust(&self, own: &Vehicle, place: impl FnMut(Stiffest) -> f64) -> Vehicle {
        let mut vehicle = own.clone();
        vehicle.scale_thrust(self.thrust_scale.interval()[1]);
        self.redesign(&mut vehicle, place);
        vehicle
    }

    /// The most by which a draw multiplies the force of a propeller or thruster.
    pub fn most_thrust_factor(&self, own: &Vehicle) -> f64 {
        let of_thrusters = self.thrust_scale.interval()[1] * self.size_scale.interval()[1].powi(2);
        if self.cruise_speed.is_none() {
            return of_thrusters;
        }
        let against_most_drag = self.at_most_thrust(own, |_| 1.0).propeller_thrust() * (1.0 + self.hydrodynamic_spread);
        of_thrusters.max(against_most_drag / own.propeller_thrust())
    }

    /// In radians, if the config sets the fins' limit.
    pub fn widest_fin_limit(&self) -> Option<f64> {
        self.fin_limit_deg.map(|limit| limit.interval()[1].to_radians())
    }

    /// Applies the keys that change the design. `place` says where in a key's range, from 0 to 1. It is asked even for a
    /// key that is off, so that switching one on shifts no other draw.
    fn redesign(&self, vehicle: &mut Vehicle, mut place: impl FnMut(Stiffest) -> f64) {
        use Stiffest::{High, Low};
        vehicle.scale_added_mass([Low; 6].map(|end| self.added_mass_scale.by_ratio(place(end))));
        vehicle.scale_drag([High; 6].map(|end| self.drag_scale.by_ratio(place(end))));
        vehicle.add_linear_drag([High; 6].map(|end| self.linear_drag_speed.at(place(end))));
        vehicle.scale_lift([High; 6].map(|end| self.lift_scale.by_ratio(place(end))));
        vehicle.scale_fins(self.fin_scale.by_ratio(place(High)));
        vehicle.scale_stability(self.stability_scale.by_ratio(place(High)));
        vehicle.add_trim(self.trim_deg.at(place(High)).to_radians());
        vehicle.lower_thrusters(self.thruster_shift_z.at(place(High)));
        vehicle.scale_size(self.size_scale.by_ratio(place(Low)));

        let mut by_ratio = |key: Option<Drawn>, end| {
            let place = place(end);
            key.map(|drawn| drawn.by_ratio(place))
        };
        let fin_limit = by_ratio(self.fin_limit_deg, High).map(f64::to_radians);
        let fin_rate_limit = by_ratio(self.fin_rate_limit_deg, High).map(f64::to_radians);
        let lag = by_ratio(self.actuator_lag, Low);
        for actuator in &mut vehicle.actuators {
            actuator.lag = lag.unwrap_or(actuator.lag);
            if let ActuatorKind::Fin { limit } = &mut actuator.kind {
                *limit = fin_limit.unwrap_or(*limit);
                actuator.rate_limit = fin_rate_limit.unwrap_or(actuator.rate_limit);
            }
        }
        if let Some(speed) = by_ratio(self.cruise_speed, High) {
            vehicle.set_cruise_speed(speed);
        }
        if let Some(share) = self.buoyancy_share {
            vehicle.body.buoyancy = vehicle.body.weight * (1.0 + share.at(place(High)));
        }
    }
}
