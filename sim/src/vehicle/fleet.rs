//! The vehicles of a pool: one for all, or one drawn for each episode.

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::Vehicle;
use super::integrate::{MAX_SUBSTEPS, REACH, Servo};
use crate::Error;
use crate::config::{Drawn, Keys, invalid, within};
use crate::files::{self, vehicle::Motions};
use crate::lanes::{Row, rows_in, set_lane, split};
use crate::random::{EpisodeKey, Stream, uniform};

/// A model's coefficients, with a value for each lane.
pub trait Model: Pod {
    const MOTIONS: Motions;

    /// The same vehicle in every lane.
    fn new(vehicle: &Vehicle) -> Self;

    /// The fastest rate of lane 0's motion at this speed with this fin angle, per second.
    fn usual_rate(&self, speed: f64, fin: f64) -> f64;
}

#[derive(Serialize, Deserialize)]
struct FleetConfig {
    hydrodynamic_spread: f64,
    net_buoyancy: Option<Drawn>,
    thrust_scale: Drawn,
    fin_rate_limit_deg: Option<f64>,
}

pub struct Fleet<M> {
    /// As its file has it.
    pub nominal: Vehicle,
    pub fin: Servo,
    /// In a step of hard manoeuvring.
    pub usual_substeps: usize,
    config: FleetConfig,
    /// None if each episode draws its own.
    shared: Option<Box<M>>,
    build: fn(&Vehicle) -> M,
}

impl<M: Model> Fleet<M> {
    pub fn new(keys: &mut Keys, dt: f64) -> Result<Self, Error> {
        Self::with_model(keys, dt, M::new)
    }

    pub fn with_model(keys: &mut Keys, dt: f64, build: fn(&Vehicle) -> M) -> Result<Self, Error> {
        let nominal = files::vehicle::read(keys, M::MOTIONS)?;
        let defaults = FleetConfig {
            hydrodynamic_spread: 0.0,
            net_buoyancy: None,
            thrust_scale: Drawn::Fixed(1.0),
            fin_rate_limit_deg: None,
        };
        let config = keys.read(defaults)?;
        within("hydrodynamic_spread", config.hydrodynamic_spread, 0.0..=0.6)?;
        let most = 0.2 * nominal.body.weight;
        config.net_buoyancy.map_or(Ok(()), |force| force.check("net_buoyancy", -most..=most))?;
        config.thrust_scale.check("thrust_scale", 0.1..=10.0)?;
        config.fin_rate_limit_deg.map_or(Ok(()), |rate| within("fin_rate_limit_deg", rate, 0.001..=1e6))?;

        let top_speed = nominal.cruise_speed() * config.thrust_scale.interval()[1].sqrt();
        let substeps = (build(&nominal).usual_rate(top_speed, nominal.fin_limit()) * dt / REACH).ceil();
        // The rest is room for drawn vehicles and for harder flight.
        let most = MAX_SUBSTEPS / 4.0;
        if substeps > most || substeps.is_nan() {
            let problem =
                format!("this vehicle needs {substeps} substeps in {dt} s, and the limit is {most}: shorten the step");
            return Err(invalid("step_seconds", problem));
        }
        let rate_limit = config.fin_rate_limit_deg.map_or(f64::INFINITY, f64::to_radians);
        let fin = Servo { lag: nominal.actuators.fin_lag.max(1e-9), rate_limit };
        let is_fixed = |drawn: Drawn| drawn.is(drawn.interval()[0]);
        let is_shared = config.hydrodynamic_spread == 0.0
            && config.net_buoyancy.is_none_or(is_fixed)
            && is_fixed(config.thrust_scale);
        let mut fleet = Self { nominal, fin, usual_substeps: substeps as usize, config, shared: None, build };
        fleet.shared = is_shared.then(|| Box::new(build(&fleet.vary(|[low, _]| low))));
        Ok(fleet)
    }

    fn vary(&self, mut pick: impl FnMut([f64; 2]) -> f64) -> Vehicle {
        let (mut vehicle, spread) = (self.nominal, self.config.hydrodynamic_spread);
        let net_buoyancy = pick(self.config.net_buoyancy.map_or([0.0; 2], Drawn::interval));
        if self.config.net_buoyancy.is_some() {
            vehicle.body.buoyancy = vehicle.body.weight + net_buoyancy;
        }
        let thrust_scale = pick(self.config.thrust_scale.interval());
        vehicle.actuators.thrust *= thrust_scale;
        vehicle.actuators.propeller_torque *= thrust_scale;
        vehicle.derivatives.scale(|| pick([1.0 - spread, 1.0 + spread]));
        vehicle
    }

    #[inline(always)]
    pub fn rows(&self) -> usize {
        if self.shared.is_some() { 0 } else { rows_in::<M>() }
    }

    pub fn reset(&self, rows: &mut [Row], lane: usize, key: EpisodeKey) {
        if self.shared.is_none() {
            let mut rng = key.rng(Stream::Vehicle);
            let model = [(self.build)(&self.vary(|interval| uniform(&mut rng, interval)))];
            set_lane(rows, lane, bytemuck::cast_slice::<M, Row>(&model).iter().map(|row| row.0[0]));
        }
    }

    #[inline(always)]
    pub fn model<'a>(&'a self, rows: &'a [Row]) -> &'a M {
        match &self.shared {
            Some(model) => model,
            None => split(rows).0,
        }
    }
}
