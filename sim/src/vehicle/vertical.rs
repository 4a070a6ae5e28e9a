//! The depth paper's vertical-plane model, in its symbols: y is up, theta is nose up, and a positive fin angle `de`
//! pitches the nose down. docs/environments.md has the equations. Whatever else a vehicle has in this plane, such as
//! linear damping or bow planes, is added as in the six-degree-of-freedom model.
#![allow(non_snake_case)]

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use nalgebra::{Matrix2, Matrix6};

use super::description::{Factor, HEAVE, PITCH, SURGE, SWAY, Term, Vehicle, YAW};
use super::flight::Model;
use super::integrate::{Dynamics, Servos};
use super::kirchhoff::{coriolis_terms, hydrodynamic_terms, rigid_body_mass, total_lift};
use super::passivity::cancel_gain;
use super::polynomial::{Factors, Polynomial, Terms};
use super::population::Population;
use super::stiffness::Stiffness;
use crate::Role;
use crate::lanes::{Lanes, Row, Vector, atan2, first_lane, sin_cos, splat, split, wrap};

/// x, y, theta, vx, vy, wz.
pub type Motion<S> = [Lanes<S>; 6];

const IN_PLANE: [bool; 6] = [true, false, true, false, true, false];
type PlaneFactors = Factors<32>;

pub struct VerticalModel {
    /// The terms that the paper's equations lack.
    further_forces: Polynomial,
    /// Whether there are any, or a moment of the thrust.
    has_further_forces: bool,
    may_feed_motion: bool,
    stiffness: Stiffness<2>,
}

/// The stiffness's rows follow these, and then the coefficients of the further forces.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Coefficients {
    /// The pitching moment of each newton of thrust.
    thrust_arm: Row,
    m: Row,
    G: Row,
    B: Row,
    /// The centre of gravity, forward and up from the origin.
    xc: Row,
    yc: Row,
    /// The centre of buoyancy, likewise.
    xb: Row,
    yb: Row,
    L: Row,
    per_diameter: Row,
    /// rho S / 2.
    k: Row,
    per_m11: Row,
    m22: Row,
    m26: Row,
    /// The rows of the inverse of the heave and pitch mass matrix.
    inverse_mass: [[Row; 2]; 2],
    CxS: Row,
    /// The coefficients of alpha, de and wbar.
    Cy: [Row; 3],
    mz: [Row; 3],
    /// The cross-flow drag: the coefficients of vy|vy| and wz|wz|.
    eta_cross: [Row; 2],
    mu_cross: [Row; 2],
}

impl VerticalModel {
    /// The vehicle's first actuator must be its stern plane. Fails with why it does not stay in the vertical plane.
    pub fn new(population: &Population) -> Result<Self, String> {
        let vehicle = population.nominal();
        if vehicle.added_mass[(SURGE, HEAVE)] != 0.0 || vehicle.added_mass[(SURGE, PITCH)] != 0.0 {
            return Err("this task's model has no Xwdot or Xqdot: leave them out, or fly AuvNavigate3d-v0".into());
        }
        let acts_on = |fin, axes: [usize; 2]| axes.iter().any(|&axis| vehicle.derivative(Term::fin(axis, fin)) != 0.0);
        let fins: Vec<usize> = (0..vehicle.actuators.len()).filter(|&fin| acts_on(fin, [HEAVE, PITCH])).collect();
        if let Some(&fin) = fins.iter().find(|&&fin| acts_on(fin, [SWAY, YAW])) {
            let name = &vehicle.actuators[fin].name;
            return Err(format!("the fin {name} also pushes sideways, and this task flies in the vertical plane"));
        }
        if fins.len() > PlaneFactors::MOST_ACTUATORS {
            return Err(format!("this task flies at most {} fins", PlaneFactors::MOST_ACTUATORS));
        }
        let further = population.samples().flat_map(|sample| further_terms(&sample, &fins).into_terms());
        let further_forces = Polynomial::new(further, &fins);
        let has_further_forces = !further_forces.is_empty() || thrust_moment(vehicle) != 0.0;
        let may_feed_motion = population.variation.may_feed_motion(vehicle);
        Ok(Self {
            further_forces,
            has_further_forces,
            may_feed_motion,
            stiffness: Stiffness::new([HEAVE, PITCH], vehicle, fins),
        })
    }
}

/// The vehicle's forces in the vertical plane, less those that the paper's equations already have.
fn further_terms(vehicle: &Vehicle, fins: &[usize]) -> Terms {
    let is_in_plane = |term: Term| {
        let can_vary = |factor| match factor {
            Factor::One => true,
            Factor::Velocity(axis) | Factor::Magnitude(axis) => IN_PLANE[axis],
            Factor::Actuator(index) => fins.contains(&index),
        };
        IN_PLANE[term.axis] && term.factors.into_iter().all(can_vary)
    };
    let is_in_paper = |term: Term| match term.axis {
        SURGE => term == Term::quadratic(SURGE, SURGE),
        axis => {
            let kinds = [Term::quadratic, Term::with_surge, Term::lift];
            let is_drag_or_lift = |velocity| kinds.iter().any(|kind| term == kind(axis, velocity));
            is_drag_or_lift(HEAVE) || is_drag_or_lift(PITCH) || term == Term::fin(axis, fins[0])
        }
    };
    // The paper takes Xwq and Xqq from the added mass, so only a vehicle's departure from that is left.
    let of_added_mass = coriolis_terms(&vehicle.added_mass);
    let implied = of_added_mass.iter().filter(|(term, _)| term.axis == SURGE);
    let hydrodynamic = hydrodynamic_terms(vehicle);
    let all = hydrodynamic.iter().chain(implied.map(|(term, value)| (term, -value)));
    all.filter(|&(term, _)| is_in_plane(term) && !is_in_paper(term)).collect()
}

/// The pitching moment of the propellers that lie above or below the axis.
fn thrust_moment(vehicle: &Vehicle) -> f64 {
    let propellers = vehicle.actuators.iter().filter(|actuator| actuator.role() == Role::Propeller);
    propellers.map(|propeller| propeller.wrench()[PITCH]).sum()
}

impl Model<6> for VerticalModel {
    const STATE_NAMES: [&str; 6] = ["x", "y", "theta", "vx", "vy", "wz"];
    const SUBSTEP_COST: usize = 15;

    type Equations<'a> = Equations<'a>;

    fn actuators(&self) -> &[usize] {
        &self.stiffness.actuators
    }

    fn free_axes(&self) -> [bool; 6] {
        IN_PLANE
    }

    fn add_coefficients(&self, vehicle: &Vehicle, out: &mut Vec<f64>) {
        let body = &vehicle.body;
        let hydrodynamic = hydrodynamic_terms(vehicle);
        let stern_plane = self.actuators()[0];
        let [Zuw, Zuq, Muw, Muq] = [(HEAVE, HEAVE), (HEAVE, PITCH), (PITCH, HEAVE), (PITCH, PITCH)]
            .map(|(axis, velocity)| total_lift(&|term| hydrodynamic.coefficient(term), axis, velocity));
        let [Xuu, Zww, Zqq, Mww, Mqq] =
            [(SURGE, SURGE), (HEAVE, HEAVE), (HEAVE, PITCH), (PITCH, HEAVE), (PITCH, PITCH)]
                .map(|(axis, velocity)| hydrodynamic.coefficient(Term::quadratic(axis, velocity)));
        let [Zuuds, Muuds] = [HEAVE, PITCH].map(|axis| hydrodynamic.coefficient(Term::fin(axis, stern_plane)));

        // The paper leaves out the mass by which a low centre of gravity couples surge and pitch.
        let mass = rigid_body_mass(body) + vehicle.added_mass;
        let m22 = mass[(HEAVE, HEAVE)];
        let m26 = -mass[(HEAVE, PITCH)];
        let m66 = mass[(PITCH, PITCH)];
        let heave_and_pitch = Matrix2::new(m22, m26, m26, m66).try_inverse().unwrap_or(Matrix2::repeat(f64::NAN));
        let mut inverse = Matrix6::zeros();
        inverse[(SURGE, SURGE)] = mass[(SURGE, SURGE)].recip();
        inverse[(HEAVE, HEAVE)] = heave_and_pitch.m11;
        inverse[(HEAVE, PITCH)] = -heave_and_pitch.m12;
        inverse[(PITCH, HEAVE)] = -heave_and_pitch.m21;
        inverse[(PITCH, PITCH)] = heave_and_pitch.m22;

        let k = body.density * body.frontal_area / 2.0;
        let L = body.length;
        let row = Row::splat;
        // The paper's y is minus z, which turns the sign of whatever has one of y and vy.
        let own = Coefficients {
            thrust_arm: row(thrust_moment(vehicle) / vehicle.propeller_thrust()),
            m: row(body.mass),
            G: row(body.weight),
            B: row(body.buoyancy),
            xc: row(body.centre_of_gravity.x),
            yc: row(-body.centre_of_gravity.z),
            xb: row(body.centre_of_buoyancy.x),
            yb: row(-body.centre_of_buoyancy.z),
            L: row(L),
            per_diameter: row(body.height.recip()),
            k: row(k),
            per_m11: row(inverse[(SURGE, SURGE)]),
            m22: row(m22),
            m26: row(m26),
            inverse_mass: [[heave_and_pitch.m11, heave_and_pitch.m12], [heave_and_pitch.m21, heave_and_pitch.m22]]
                .map(|entries| entries.map(row)),
            CxS: row(-Xuu / k),
            Cy: [-Zuw / k, -Zuuds / k, -Zuq / (k * L)].map(row),
            mz: [Muw / (k * L), Muuds / (k * L), Muq / (k * L * L)].map(row),
            eta_cross: [Zww, -Zqq].map(row),
            mu_cross: [-Mww, Mqq].map(row),
        };
        let rigid_body = [
            (Term::with_surge(HEAVE, PITCH), body.mass),
            (Term::with_surge(PITCH, PITCH), -body.mass * body.centre_of_gravity.x),
        ];
        let with_rigid_body = |term| {
            hydrodynamic.coefficient(term) + rigid_body.iter().find(|part| part.0 == term).map_or(0.0, |part| part.1)
        };
        out.extend(first_lane(&own));
        self.stiffness.add_coefficients(vehicle, &inverse, &with_rigid_body, out);
        if !self.further_forces.is_empty() {
            out.extend(self.further_forces.coefficients(&further_terms(vehicle, self.actuators())));
        }
    }

    #[inline(always)]
    fn equations<'a>(&'a self, rows: &'a [Row], T: &'a Row) -> Equations<'a> {
        let (own, rest) = split(rows);
        let (stiffness, further_forces) = rest.split_at(self.stiffness.rows());
        Equations { model: self, T, own, stiffness, further_forces }
    }

    #[inline(always)]
    fn position<S: Simd>(motion: &Motion<S>) -> Vector<S> {
        [motion[0], splat(motion[0].simd, 0.0), motion[1]]
    }

    #[inline(always)]
    fn shift<S: Simd>(&self, motion: &mut Motion<S>, [east, _, up]: Vector<S>) {
        motion[0] += east;
        motion[1] += up;
    }

    #[inline(always)]
    fn normalize<S: Simd>(motion: &mut Motion<S>) {
        motion[2] = wrap(motion[2]);
    }
}

/// The model with one block's coefficients.
pub struct Equations<'a> {
    model: &'a VerticalModel,
    T: &'a Row,
    own: &'a Coefficients,
    stiffness: &'a [Row],
    further_forces: &'a [Row],
}

impl Dynamics<6> for Equations<'_> {
    const FIRST_VELOCITY: usize = 3;

    #[inline(always)]
    fn derivative<S: Simd>(&self, &[_, y, theta, vx, vy, wz]: &Motion<S>, fins: &[Row]) -> Motion<S> {
        let simd = y.simd;
        let Coefficients { m, G, B, xc, yc, xb, yb, k, L, m22, m26, CxS, Cy, mz, .. } = self.own;
        let de = fins[0].load(simd);
        let (sin, cos) = sin_cos(theta);
        let v_squared = vx * vx + vy * vy;
        // With the abs, alpha stays continuous when the hull slides back tail first.
        let alpha = -atan2(vy, vx.abs());
        let Q = v_squared * *k;
        // Q wbar, without dividing by a speed that can be zero.
        let Q_wbar = v_squared.sqrt() * (wz * *k * *L);
        let buoyancy = (1.0 - y * self.own.per_diameter).max(0.0).min(1.0) * *B;
        let dG = G.load(simd) - buoyancy;
        let vy_cross = vy * vy.abs();
        let wz_cross = wz * wz.abs();

        let lift = Q * (de * Cy[1]) + Q_wbar * Cy[2];
        let moment = (Q * (de * mz[1]) + Q_wbar * mz[2]) * *L;
        let righting = (sin * *yc - cos * *xc) * *G - (sin * *yb - cos * *xb) * buoyancy;
        let eta_cross = vy_cross * self.own.eta_cross[0] + wz_cross * self.own.eta_cross[1];
        let mu_cross = vy_cross * self.own.mu_cross[0] + wz_cross * self.own.mu_cross[1];
        let mut eta = eta_cross - vx * wz * *m - dG * cos + lift;
        let mut mu = mu_cross - vx * wz * *m * *xc + righting + moment;
        // Q CxS going forward. Tail first, Q CxS would push the hull ever faster backwards, so the drag turns round.
        let drag = (vx * vx.abs() + vy * vy) * *k * *CxS;
        let mut surge = self.T.load(simd) - drag - dG * sin + vy * wz * *m22 + wz * wz * *m26;

        if self.model.has_further_forces {
            // This keeps the registers for the default vehicle, which has none.
            std::hint::cold_path();
            let zero = splat(simd, 0.0);
            let factors = PlaneFactors::new([vx, zero, -vy, zero, wz, zero], fins, &self.model.stiffness.is_fin);
            let mut forces = [zero; 6];
            self.model.further_forces.add_to(&mut forces, self.further_forces, &factors);
            surge += forces[SURGE];
            eta -= forces[HEAVE];
            mu += forces[PITCH] + self.T.load(simd) * self.own.thrust_arm;
        }

        // The lift and the moment of alpha join last, because alpha takes longest to work out.
        eta = alpha.mul_add(Q * Cy[0], eta);
        mu = alpha.mul_add(Q * *L * mz[0], mu);

        let [heave, pitch] = &self.own.inverse_mass;
        if self.model.may_feed_motion {
            std::hint::cold_path();
            let T = self.T.load(simd);
            let power =
                vx * (surge - T + dG * sin) + vy * (eta + dG * cos) + wz * (mu - righting - T * self.own.thrust_arm);
            let mut forces = [surge, eta, mu];
            cancel_gain(&mut forces, power, [vx, vy, wz], [&self.own.per_m11, &heave[0], &pitch[1]]);
            [surge, eta, mu] = forces;
        }
        [
            vx * cos - vy * sin,
            vx * sin + vy * cos,
            wz,
            surge * self.own.per_m11,
            eta.mul_add(heave[0].load(simd), mu * heave[1]),
            eta.mul_add(pitch[0].load(simd), mu * pitch[1]),
        ]
    }

    #[inline(always)]
    fn fastest_rate<S: Simd>(&self, motion: &Motion<S>, slope: &Motion<S>, servos: &Servos) -> Lanes<S> {
        let [.., vx, vy, wz] = *motion;
        let v = (vx * vx + vy * vy).sqrt();
        self.model.stiffness.fastest_rate(self.stiffness, [vy, wz], [slope[4], slope[5]], v, wz.abs(), servos)
    }

    #[inline(always)]
    fn least_rate(&self) -> Row {
        self.model.stiffness.least_rate(self.stiffness)
    }
}
